#include "belljar/audit/audit.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::audit {
namespace {

using Row = std::vector<std::string>;
using Rows = std::vector<Row>;

constexpr std::size_t most_rows = 30;
constexpr std::size_t places_for_a_leak = 5;

std::string with_table(std::string_view heading, const Rows& rows) {
    return fmt::format("{}\n{}", heading, sys::trim(report::table(rows, "")));
}

std::string with_short_table(std::string_view heading, Rows rows) {
    const std::size_t more = rows.size() - std::min(rows.size(), most_rows);
    rows.resize(rows.size() - more);
    return with_table(heading, rows) +
           (more == 0 ? "" : fmt::format("\nand {} more, which --report lists", more));
}

/// One row for each run of rows that differ only in their last cell, the test.
Rows merge_tests(Rows rows) {
    Rows merged;
    for (auto first = rows.begin(); first != rows.end();) {
        const auto end = std::find_if(first, rows.end(), [&](const Row& row) {
            return !std::equal(row.begin(), row.end() - 1, first->begin());
        });
        // What happened outside any test sorts first, and says least.
        first += first->back().empty() && end - first > 1 ? 1 : 0;
        if (end - first > 1) {
            first->back() += fmt::format(" and {} more", end - first - 1);
        }
        merged.push_back(std::move(*first));
        first = end;
    }
    return merged;
}

/// Leaks come first, with several places each; any other variable gets one row.
Rows read_rows(const Reads& reads) {
    Rows all;
    for (const report::Read& read : reads.audit.reads) {
        const bool excused =
            read.state == report::ReadState::withheld && !reads.leaks.contains(read.name);
        const std::string state(name_of(read.state));
        all.push_back({read.name, excused ? state + " (ignored)" : state, read.program,
                       read.location.value_or(""), read.test.value_or("")});
    }
    Rows rows;
    std::map<std::string, std::size_t> places;
    for (Row& row : merge_tests(std::move(all))) {
        if (places[row[0]]++ < (reads.leaks.contains(row[0]) ? places_for_a_leak : 1)) {
            rows.push_back(std::move(row));
        }
    }
    std::stable_partition(rows.begin(), rows.end(),
                          [&](const Row& row) { return reads.leaks.contains(row[0]); });
    return rows;
}

std::string describe_reads(const Reads& reads) {
    std::string heading =
        fmt::format("the command read {}, which would have leaked in without belljar",
                    sys::counted(reads.leaks.size(), "withheld variable"));
    if (reads.leaks.empty()) {
        const bool blind =
            !reads.complete || !reads.audit.unobserved.empty() || !reads.audit.copies.empty();
        heading = blind ? "the audit is partial; no read that it saw would have leaked"
                        : "the audit saw no read of a variable that would have leaked";
        if (std::ranges::count(reads.audit.reads, report::ReadState::withheld,
                               &report::Read::state) > 0) {
            heading = fmt::format("{}only ignored reads of withheld variables remain, and one may "
                                  "still matter: `belljar why -- COMMAND` tells",
                                  blind ? "the audit is partial; " : "");
        }
        if (!reads.saw_any_program) {
            heading = "the audit is partial: it could observe no program's reads";
        }
    }
    if (!reads.mentioned_leaks.empty()) {
        heading += fmt::format("\nScripts that could not be observed mention {}.",
                               sys::counted(reads.mentioned_leaks.size(), "withheld variable"));
    }
    Rows rows = read_rows(reads);
    if (rows.empty()) {
        return heading;
    }
    rows.insert(rows.begin(), {"VARIABLE", "STATE", "PROGRAM", "PLACE", "TEST"});
    return with_table(heading, rows);
}

std::string describe_unread(const std::vector<policy::NameRule>& unread) {
    Rows rows;
    for (const policy::NameRule& rule : unread) {
        rows.push_back({rule.name, rule.origin.text});
    }
    return with_table("nothing was seen to read these entries of the policy", rows);
}

std::string toml_list(std::string_view key, const std::set<std::string>& items) {
    std::vector<std::string> quoted;
    quoted.reserve(items.size());
    for (const std::string& item : items) {
        quoted.push_back(policy::toml_quote(item));
    }
    return fmt::format("{} = [{}]", key, sys::join(quoted, ", "));
}

std::set<std::string> targets(const std::vector<report::Dependency>& list) {
    std::set<std::string> all;
    for (const report::Dependency& one : list) {
        if (all.size() < most_rows) {
            all.insert(one.target);
        }
    }
    return all;
}

std::set<std::string> as_rules(const std::set<std::string>& paths,
                               const sandbox::Request& request) {
    std::set<std::string> rules;
    for (const std::string& path : paths) {
        rules.insert(policy::escape_glob(policy_path(path, request)));
    }
    return rules;
}

/// Pasted as they are, these give the tests nothing new: whatever would is a comment.
std::string lines_to_paste(const AuditResult& findings, const sandbox::Request& request) {
    const Reads& reads = findings.reads;
    std::set<std::string> leaks = reads.leaks;
    leaks.insert(reads.mentioned_leaks.begin(), reads.mentioned_leaks.end());
    std::set<std::string> appended;
    for (const WrittenFile& file : findings.files) {
        if (file.appended && !file.made && appended.size() < most_rows) {
            appended.insert(file.path);
        }
    }
    std::string text;
    if (!leaks.empty()) {
        text += fmt::format("\n[env]\n# Only for those that the tests really need:\n# {}\n[audit]\n"
                            "# These stay withheld, and --check accepts that they are read.\n{}",
                            toml_list("pass", leaks), toml_list("ignore", leaks));
    }
    if (!appended.empty() || !reads.audit.files.empty()) {
        text += "\n[paths]";
    }
    if (!appended.empty()) {
        text += "\n# If these are real records, a test that appends to them should fail.\n" +
                toml_list("protect", as_rules(appended, request));
    }
    if (!reads.audit.files.empty()) {
        text += "\n# For those that the tests should not see:\n# " +
                toml_list("hide", as_rules(targets(reads.audit.files), request));
    }
    if (!reads.audit.connections.empty() && request.policy.network.value == policy::Network::host) {
        text += "\n[run]\n# To block every address but those that the tests really need:\n"
                "# network = \"listed\"\n# " +
                toml_list("connect", targets(reads.audit.connections));
    }
    return text;
}

std::string describe_dependencies(std::string_view heading,
                                  const std::vector<report::Dependency>& list,
                                  const sandbox::Request& request) {
    Rows rows;
    for (const report::Dependency& one : list) {
        rows.push_back({policy_path(one.target, request), one.program, one.test.value_or("")});
    }
    return with_short_table(heading, merge_tests(std::move(rows)));
}

std::string describe_copies(const std::vector<report::Copy>& copies) {
    Rows rows;
    for (const report::Copy& copy : copies) {
        rows.push_back({copy.program, copy.location.value_or(""), copy.test.value_or("")});
    }
    return with_short_table("the whole environment was copied here; reads from a copy are not seen",
                            merge_tests(std::move(rows)));
}

std::string describe_unobserved(const std::vector<report::Unobserved>& unobserved) {
    Rows rows;
    for (const report::Unobserved& process : unobserved) {
        rows.push_back({process.program, process.reason});
    }
    return fmt::format("{}\nFor any program, this finds the variables that decide the result: "
                       "belljar why -- COMMAND",
                       with_short_table("unobserved programs, which may have read anything", rows));
}

std::string describe_writes(const AuditResult& findings, const sandbox::Request& request) {
    Rows rows;
    for (const WrittenFile& file : findings.files) {
        const char* area = sys::is_within(file.path, request.policy.project)  ? "project"
                           : policy_path(file.path, request).starts_with('~') ? "home"
                                                                              : "elsewhere";
        rows.push_back({area, policy_path(file.path, request), file.test.value_or(""),
                        file.blocked ? "(blocked)" : ""});
    }
    std::ranges::stable_sort(rows, std::greater(), [](const Row& row) { return row[0]; });
    std::string text =
        rows.empty()
            ? "no file was written outside the private directories and caches"
            : with_short_table(
                  fmt::format("the command wrote to {}", sys::counted(rows.size(), "path")), rows);
    std::vector<std::string> folded;
    for (const auto& [name, count] : findings.folded) {
        folded.push_back(fmt::format("{} ({})", sys::printable(name), count));
    }
    if (!folded.empty()) {
        text += "\nFolded away: " + sys::join(folded, ", ");
    }
    return text;
}

} // namespace

std::string policy_path(const std::string& path, const sandbox::Request& request) {
    const std::string& home = request.caller->home;
    if (path != request.policy.project && sys::is_within(path, request.policy.project)) {
        const std::string_view inside = sys::short_path(path, request.policy.project);
        return fmt::format("{}{}", inside.starts_with('~') || inside.starts_with('{') ? "./" : "",
                           inside);
    }
    if (home.size() > 1 && path != home && sys::is_within(path, home)) {
        return fmt::format("~/{}", sys::short_path(path, home));
    }
    return path;
}

std::vector<std::string> summarise(const AuditResult& findings, const sandbox::Request& request) {
    const Reads& reads = findings.reads;
    std::vector<std::string> messages{describe_reads(reads)};
    if (!findings.unread.empty()) {
        messages.push_back(describe_unread(findings.unread));
    }
    if (!reads.audit.copies.empty()) {
        messages.push_back(describe_copies(reads.audit.copies));
    }
    if (!reads.audit.unobserved.empty()) {
        messages.push_back(describe_unobserved(reads.audit.unobserved));
    }
    const auto add = [&](std::string_view heading, const std::vector<report::Dependency>& list) {
        if (!list.empty()) {
            messages.push_back(describe_dependencies(heading, list, request));
        }
    };
    add("the command read these personal files, which CI will not have", reads.audit.files);
    add("the command ran these programs from outside the system and the project, which CI must "
        "install",
        reads.audit.programs);
    add("the command reached these addresses outside the run", reads.audit.connections);
    if (reads.outcome.observed) {
        messages.push_back(describe_writes(findings, request));
    }
    if (const std::string lines = lines_to_paste(findings, request); !lines.empty()) {
        messages.push_back(
            "lines to paste into belljar.toml, under the headings that it has already" + lines);
    }
    return messages;
}

} // namespace belljar::audit
