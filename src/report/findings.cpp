#include "belljar/report/findings.hpp"

#include "belljar/sys/text.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace belljar::report {
namespace {

using Level = Finding::Level;

/// Adds one finding for each test that made some of the attempts that `wanted` accepts.
/// Notices are of discarded writes, and the other levels of blocked ones.
template <class Wanted>
void add_by_test(std::vector<Finding>& list, Level level,
                 const std::vector<watch::Attempt>& attempts, const std::string& project,
                 const Wanted& wanted) {
    std::map<std::optional<std::string>, std::size_t> places;
    for (const watch::Attempt& attempt : attempts) {
        if (!wanted(attempt)) {
            continue;
        }
        const auto [place, is_new] = places.emplace(attempt.test, list.size());
        if (is_new) {
            list.push_back(
                {level, attempt.test.value_or("(no test is named)"), attempt.file, attempt.line});
        }
        list[place->second].details.push_back(
            level == Level::notice ? fmt::format("discarded: {} {}  ({})", attempt.operation,
                                                 attempt.path, attempt.program)
                                   : "blocked: " + watch::describe(attempt, project));
    }
}

void add_failed_tests(std::vector<Finding>& list, const std::vector<Test>& tests) {
    for (const Test& test : tests) {
        if (test.outcome == TestStatus::failed || test.outcome == TestStatus::timeout ||
            test.outcome == TestStatus::error) {
            list.push_back({.title = test.name,
                            .details = {fmt::format("outcome: {}", name_of(test.outcome))}});
        }
    }
}

/// One for each variable and place in the source, however many tests pass there.
void add_withheld_reads(std::vector<Finding>& list, const std::vector<Read>& reads) {
    std::map<std::pair<std::string, std::string>, std::string> readers;
    for (const Read& read : reads) {
        if (read.state == ReadState::withheld) {
            readers.emplace(std::pair(read.name, read.location.value_or("")), read.program);
        }
    }
    for (const auto& [read, program] : readers) {
        const auto& [name, location] = read;
        const std::size_t colon = location.rfind(':');
        const auto line = sys::parse_number(location.substr(colon + 1)).value_or(0);
        list.push_back(
            {Level::warning,
             name,
             location.substr(0, colon),
             static_cast<std::uint32_t>(line),
             {fmt::format("{} read this variable, which the policy withholds", program)}});
    }
}

} // namespace

std::vector<Finding> offences(const Report& report, const std::string& project) {
    std::vector<Finding> list;
    add_by_test(list, Level::error, report.blocked, project,
                [](const watch::Attempt& attempt) { return attempt.fails_run; });
    return list;
}

std::vector<Finding> findings(const Report& report, const std::string& project) {
    std::vector<Finding> list = offences(report, project);
    if (report.tests) {
        add_failed_tests(list, *report.tests);
    }
    if (report.error) {
        const auto lines = sys::split(*report.error, '\n');
        list.push_back(
            {.title = "belljar could not do this", .details = {lines.begin(), lines.end()}});
    }
    add_by_test(list, Level::warning, report.blocked, project, [](const watch::Attempt& attempt) {
        return attempt.ledger && !attempt.known && !attempt.fails_run;
    });
    // Where discarded writes fail the run, they are among the blocked ones too.
    std::set<std::string_view> blocked;
    for (const watch::Attempt& attempt : report.blocked) {
        blocked.insert(attempt.path);
    }
    add_by_test(list, Level::notice, report.discarded, project,
                [&](const watch::Attempt& attempt) { return !blocked.contains(attempt.path); });
    if (report.audit) {
        add_withheld_reads(list, report.audit->reads);
    }
    return list;
}

} // namespace belljar::report
