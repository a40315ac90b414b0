#include "belljar/audit/audit.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::audit {
namespace {

void add_variables(const Reads& reads, policy::Draft& draft) {
    for (const std::string& name : reads.leaks) {
        const auto read = std::ranges::find(reads.audit.reads, name, &report::Read::name);
        draft.lists["pass"].push_back(
            {name, fmt::format("would leak in: read by {}{}",
                               read->location.value_or(read->program), in_test(read->test))});
        draft.lists["ignore"].push_back({name});
    }
}

} // namespace

std::string in_test(const std::optional<std::string>& test) { return test ? " in " + *test : ""; }

policy::Draft draft_policy(const AuditResult& findings, const sandbox::Request& request) {
    const sandbox::Outcome& outcome = findings.reads.outcome;
    // The arguments are left out: the shell may have put a variable's value into them.
    policy::Draft draft{
        .notes = {"Drafted from an audit of " + request.command.front() + '.'},
        .presets = request.policy.presets,
    };
    if (!outcome.passed()) {
        draft.notes.emplace_back("That command failed, so it may not have shown all that it does.");
    }
    for (const Note& note : outcome.notes) {
        if (note.is_gap()) {
            draft.notes.push_back("Gap: " + note.text);
        }
    }
    constexpr std::size_t most_discarded = 50;
    std::set<std::string> paths;
    for (const watch::Attempt& write : outcome.discarded) {
        if (paths.size() < most_discarded && paths.insert(write.path).second) {
            draft.notes.push_back(fmt::format("Discarded, but real without belljar: {} {}{}",
                                              write.operation, policy_path(write.path, request),
                                              in_test(write.test)));
        }
    }
    add_variables(findings.reads, draft);
    return draft;
}

} // namespace belljar::audit
