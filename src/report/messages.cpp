#include "belljar/report/messages.hpp"

#include "belljar/report/advice.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <set>

namespace belljar::report {
namespace {

constexpr std::size_t most_paths = 12;

/// There is nowhere to report that a message could not be written.
void write(int fd, std::string_view text) { static_cast<void>(sys::write_all(fd, text)); }

std::size_t width_of(const std::string& text) {
    return std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xc0) != 0x80; });
}

/// The attempts on one path.
struct Group {
    watch::Attempt first;           ///< With the count of them all.
    std::vector<std::string> tests; ///< Each once, with its place.
};

std::string with_place(const std::string& test, const watch::Attempt& attempt) {
    if (attempt.line == 0 && test.find(attempt.file) != sys::npos) {
        return test;
    }
    return fmt::format("{}  ({}{})", test, attempt.file,
                       attempt.line == 0 ? "" : fmt::format(":{}", attempt.line));
}

std::vector<Group> by_path(const std::vector<watch::Attempt>& attempts) {
    std::vector<Group> groups;
    std::map<std::string_view, std::size_t> places;
    std::set<std::pair<std::string_view, std::string_view>> seen;
    for (const watch::Attempt& attempt : attempts) {
        const auto [place, is_new] = places.emplace(attempt.path, groups.size());
        Group& group = is_new ? groups.emplace_back(Group{attempt}) : groups[place->second];
        group.first.count += is_new ? 0 : attempt.count;
        if (attempt.test && seen.emplace(attempt.path, *attempt.test).second) {
            group.tests.push_back(with_place(*attempt.test, attempt));
        }
    }
    return groups;
}

/// A line from `heading` for each path, and its first tests. The more paths, the fewer tests.
template <class Heading>
std::string list(const std::vector<Group>& groups, const Heading& heading) {
    const std::size_t most_tests = groups.size() <= 3 ? 4 : 1;
    std::string lines;
    for (const Group& group : std::span(groups).first(std::min(groups.size(), most_paths))) {
        lines += fmt::format("  {}\n", heading(group.first));
        const std::size_t shown = std::min(group.tests.size(), most_tests);
        for (std::size_t index = 0; index < shown; ++index) {
            const std::size_t more = index + 1 == shown ? group.tests.size() - shown : 0;
            lines += fmt::format("    {}{}\n", sys::printable(group.tests[index]),
                                 more == 0 ? "" : " and " + sys::counted(more, "more test"));
        }
    }
    if (groups.size() > most_paths) {
        lines +=
            fmt::format("  ... and {} more; --report lists them\n", groups.size() - most_paths);
    }
    return lines;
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
        say("writes to read-only paths were blocked; under paths.private they succeed, and change "
            "nothing" +
            lines);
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
    std::vector<watch::Attempt> offences;
    std::uint64_t writes = 0;
    for (const watch::Attempt& attempt : blocked) {
        if (attempt.ledger && !attempt.known) {
            offences.push_back(attempt);
            writes += attempt.count;
        }
    }
    if (writes == 0) {
        return {};
    }
    const std::string lines = list(by_path(offences), [&](const watch::Attempt& attempt) {
        return watch::describe(attempt, project);
    });
    const auto connections = std::ranges::count(offences, true, &watch::Attempt::connection);
    const std::string what =
        connections == 0
            ? sys::counted(writes, "write") + (writes == 1 ? " to a ledger" : " to ledgers")
        : connections == std::ssize(offences) ? sys::counted(writes, "connection")
                                              : fmt::format("{} writes and connections", writes);
    const bool shadowed = std::ranges::all_of(offences, &watch::Attempt::shadowed);
    return fmt::format("belljar: {} {} blocked{}\n{}{}", what, writes == 1 ? "was" : "were",
                       shadowed ? " from the real files" : "", lines, advice(offences, project));
}

void say_discarded(const std::vector<watch::Attempt>& discarded, const policy::Policy& policy) {
    if (discarded.empty() || policy.on_discarded_write.value != policy::OnDiscardedWrite::note) {
        return;
    }
    std::vector<Group> groups = by_path(discarded);
    std::set<std::string, std::less<>> directories;
    for (const Group& group : groups) {
        directories.emplace(sys::parent_path(group.first.path));
    }
    std::erase_if(groups,
                  [&](const Group& group) { return directories.contains(group.first.path); });
    const std::string lines = list(groups, [](const watch::Attempt& attempt) {
        return sys::printable(
            fmt::format("{} {}  ({})", attempt.operation, attempt.path, attempt.program));
    });
    write(
        STDERR_FILENO,
        fmt::format("belljar: discarded the writes to {}, which would be real without belljar\n{}",
                    sys::counted(groups.size(), "path"), lines));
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
    if (!quiet) {
        say_discarded(outcome.discarded, policy);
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
