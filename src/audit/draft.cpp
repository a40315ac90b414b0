#include "belljar/audit/audit.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::audit {
namespace {

void add_variables(const Reads& reads, policy::Draft& draft) {
    for (const std::string& name : reads.leaks) {
        const auto read = std::ranges::find(reads.audit.reads, name, &report::Read::name);
        draft.pass.push_back(
            {name, fmt::format("would leak in: read by {}{}",
                               read->location.value_or(read->program), in_test(read->test))});
        draft.audit_ignore.push_back({name});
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
    add_variables(findings.reads, draft);
    return draft;
}

} // namespace belljar::audit
