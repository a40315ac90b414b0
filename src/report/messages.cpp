#include "belljar/report/messages.hpp"

#include "belljar/sys/escape.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::report {
namespace {

constexpr std::size_t most_lines = 20;

/// There is nowhere to report that a message could not be written.
void write(int fd, std::string_view text) { static_cast<void>(sys::write_all(fd, text)); }

std::size_t width_of(const std::string& text) {
    return std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xc0) != 0x80; });
}

bool is_database(const watch::Attempt& attempt) {
    const std::string& path = attempt.path;
    return attempt.operation == "write" &&
           (path.ends_with(".db") || path.ends_with(".sqlite") || path.ends_with(".sqlite3"));
}

void say_read_only_writes(const sandbox::Outcome& outcome, const std::string& project) {
    constexpr std::size_t most = 3;
    std::string lines;
    std::size_t count = 0;
    for (const watch::Attempt& attempt : outcome.blocked) {
        const bool bytecode = attempt.path.find("/__pycache__") != std::string::npos;
        if (!attempt.ledger && !bytecode && ++count <= most) {
            lines += '\n' + watch::describe(attempt, project);
        }
    }
    if (count > 0) {
        say("writes to read-only paths were blocked; paths.write or --write allows them" + lines);
    }
}

} // namespace

void say(std::string_view message) {
    std::string text;
    for (const std::string_view line : sys::split(message, '\n')) {
        text += fmt::format("{}{}\n", text.empty() ? "belljar: " : "  ", sys::printable(line));
    }
    write(STDERR_FILENO, text);
}

void print(std::string_view text) { write(STDOUT_FILENO, text); }

std::string describe_ledger_writes(const std::vector<watch::Attempt>& blocked,
                                   const std::string& project) {
    std::string lines;
    std::uint64_t writes = 0;
    std::size_t kinds = 0;
    bool database = false;
    std::optional<std::string> test;
    for (const watch::Attempt& attempt : blocked) {
        writes += attempt.ledger ? attempt.count : 0;
        if (!attempt.ledger || ++kinds > most_lines) {
            continue;
        }
        if (attempt.test && attempt.test != test) {
            lines += fmt::format("  {}\n", sys::printable(*attempt.test));
        }
        test = attempt.test;
        lines += fmt::format("{}{}\n", test ? "    " : "  ", watch::describe(attempt, project));
        database = database || is_database(attempt);
    }
    if (writes == 0) {
        return {};
    }
    return fmt::format(
        "belljar: {}{} blocked\n{}{}  Point the test at $TMPDIR, or list the path under "
        "paths.private.\n{}",
        sys::counted(writes, "write"), writes == 1 ? " to a ledger was" : " to ledgers were", lines,
        kinds > most_lines
            ? fmt::format("  ... and {} more; --report lists them\n", kinds - most_lines)
            : "",
        database ? "  SQLite opens a database for writing even to read it; if the test only reads, "
                   "use paths.read_only.\n"
                 : "");
}

void say_outcome(const sandbox::Outcome& outcome, const policy::Policy& policy, bool quiet) {
    for (const Note& note : outcome.notes) {
        if (note.is_printed(quiet)) {
            say(note.text);
        }
    }
    if (!outcome.exec_error.empty()) {
        say(outcome.exec_error);
    }
    if (const auto& timeout = policy.timeout;
        outcome.ending == sandbox::Ending::timed_out && timeout.value) {
        say(fmt::format("timed out after {} ({})", sys::format_duration(*timeout.value),
                        timeout.origin.text));
    }
    write(STDERR_FILENO, describe_ledger_writes(outcome.blocked, policy.project));
    if (!quiet && outcome.status != 0) {
        say_read_only_writes(outcome, policy.project);
    }
}

std::string table(const std::vector<std::vector<std::string>>& rows, std::string_view indent) {
    // One very long cell overflows its column, and does not push every other row apart.
    constexpr std::size_t widest = 60;
    std::vector<std::size_t> widths;
    for (const auto& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t i = 0; i < row.size(); ++i) {
            const std::size_t width = width_of(sys::printable(row[i]));
            widths[i] = width > widest ? widths[i] : std::max(widths[i], width);
        }
    }
    std::string text;
    for (const auto& row : rows) {
        std::string line(indent);
        for (std::size_t i = 0; i < row.size(); ++i) {
            const std::string cell = sys::printable(row[i]);
            line += cell + std::string(widths[i] - std::min(widths[i], width_of(cell)) + 2, ' ');
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    }
    return text;
}

} // namespace belljar::report
