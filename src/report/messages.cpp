#include "belljar/report/messages.hpp"

#include "belljar/sys/escape.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <set>

namespace belljar::report {
namespace {

constexpr std::size_t most_lines = 20;

/// There is nowhere to report that a message could not be written.
void write(int fd, std::string_view text) { static_cast<void>(sys::write_all(fd, text)); }

std::size_t width_of(const std::string& text) {
    return std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xc0) != 0x80; });
}

bool is_database(std::string_view path) {
    return path.ends_with(".db") || path.ends_with(".sqlite") || path.ends_with(".sqlite3");
}

/// SQLite makes a reader look like a writer in two ways.
std::string sqlite_advice(const std::vector<const watch::Attempt*>& writes) {
    bool database = false;
    bool side_files = false;
    for (const watch::Attempt* write : writes) {
        database = database || (write->operation == "write" && is_database(write->path));
        side_files = side_files || write->path.ends_with("-shm") || write->path.ends_with("-wal");
    }
    if (database) {
        return "  SQLite opens a database for writing even to read it; if the test only reads, "
               "open it read-only, or list it under paths.read_only and not paths.protect.\n";
    }
    return side_files ? "  SQLite writes -wal and -shm files even to read a WAL database; a reader "
                        "can open file:PATH?mode=ro&immutable=1, or a copy in $TMPDIR.\n"
                      : "";
}

bool may_be_random(const std::string& path) {
    return path.find("tmp") != path.npos || path.find_first_of("0123456789") != path.npos;
}

/// Lines to paste for what no rule lists, and a sentence for what a rule forbids.
std::string advice(const std::vector<const watch::Attempt*>& writes) {
    std::vector<std::string> paths;
    std::vector<std::string> addresses;
    bool declared = false;
    for (const watch::Attempt* write : writes) {
        auto& entries = write->connection ? addresses : paths;
        for (const std::string& entry : write->allow) {
            const auto covers = [&](const std::string& each) {
                return each == entry || (each.ends_with('/') && entry.starts_with(each));
            };
            if (std::ranges::none_of(entries, covers)) {
                entries.push_back(entry);
            }
        }
        declared = declared || (write->cause == watch::Cause::rule);
    }
    std::string text = !declared
                           ? ""
                           : "  Point the test at $TMPDIR. If the path holds no real records, "
                             "take it out of paths.protect, which wins over every other rule.\n";
    if (!paths.empty() || !addresses.empty()) {
        text += "  Point the test at $TMPDIR or at a server of its own, or allow this in "
                "belljar.toml:\n";
    }
    if (!paths.empty()) {
        text += fmt::format("    [paths]\n    {}\n", watch::allowing_line("write", paths));
    }
    if (!addresses.empty()) {
        text += fmt::format("    [run]\n    {}\n", watch::allowing_line("connect", addresses));
    }
    if (std::ranges::any_of(paths, may_be_random)) {
        text += "  A name that changes in each run needs a glob; `belljar init -- COMMAND` "
                "drafts those.\n";
    }
    return text + sqlite_advice(writes);
}

void say_read_only_writes(const sandbox::Outcome& outcome, const std::string& project) {
    constexpr std::size_t most = 3;
    std::string lines;
    std::size_t count = 0;
    for (const watch::Attempt& attempt : outcome.blocked) {
        if (!attempt.ledger && ++count <= most) {
            lines += '\n' + watch::describe(attempt, project);
        }
    }
    if (count > 0) {
        say("writes to read-only paths were blocked; paths.write or --write allows them" + lines);
    }
}

/// Each path once, with the first test that wrote it.
void say_discarded_writes(const sandbox::Outcome& outcome) {
    constexpr std::size_t most = 8;
    std::set<std::string_view> paths;
    std::string lines;
    for (const watch::Attempt& attempt : outcome.discarded) {
        if (paths.insert(attempt.path).second && paths.size() <= most) {
            lines += fmt::format("\n{} {}  ({})", attempt.operation, sys::printable(attempt.path),
                                 sys::printable(attempt.test.value_or(attempt.program)));
        }
    }
    if (paths.size() > most) {
        lines += fmt::format("\n... and {} more; --report lists them", paths.size() - most);
    }
    if (!paths.empty()) {
        say(fmt::format("discarded the writes to {}, which would be real without belljar{}",
                        sys::counted(paths.size(), "path"), lines));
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
    std::vector<const watch::Attempt*> listed;
    for (const watch::Attempt& attempt : blocked) {
        if (!attempt.ledger || attempt.known) {
            continue;
        }
        writes += attempt.count;
        if (++kinds > most_lines) {
            continue;
        }
        if (attempt.test && (listed.empty() || attempt.test != listed.back()->test)) {
            lines += fmt::format("  {}\n", sys::printable(*attempt.test));
        }
        lines +=
            fmt::format("{}{}\n", attempt.test ? "    " : "  ", watch::describe(attempt, project));
        listed.push_back(&attempt);
    }
    if (writes == 0) {
        return {};
    }
    if (kinds > most_lines) {
        lines += fmt::format("  ... and {} more; --report lists them\n", kinds - most_lines);
    }
    return fmt::format("belljar: {}{} blocked\n{}{}", sys::counted(writes, "write"),
                       writes == 1 ? " to a ledger was" : " to ledgers were", lines,
                       advice(listed));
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
    if (!quiet && (outcome.status != 0 || outcome.asked_to_watch)) {
        say_read_only_writes(outcome, policy.project);
    }
    if (!quiet && policy.on_discarded_write.value == policy::OnDiscardedWrite::note) {
        say_discarded_writes(outcome);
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
