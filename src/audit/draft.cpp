#include "belljar/audit/audit.hpp"
#include "belljar/host/disk.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::audit {
namespace {

constexpr std::size_t most_paths = 50;

void add_variables(const Reads& reads, policy::Draft& draft) {
    for (const std::string& name : reads.leaks) {
        const auto read = std::ranges::find(reads.audit.reads, name, &report::Read::name);
        draft.pass.push_back(
            {name, fmt::format("would leak in: read by {}{}",
                               read->location.value_or(read->program), in_test(read->test))});
        draft.audit_ignore.push_back({name});
    }
}

void add_paths(const AuditResult& findings, const sandbox::Request& request, policy::Draft& draft) {
    // What was there before is likelier to be a record than what the run made.
    std::vector<WrittenFile> files = findings.files;
    std::ranges::stable_sort(files, {}, &WrittenFile::made);
    for (const WrittenFile& file : files) {
        // A file that was there before and that a test adds to is a ledger, as near as can be told.
        const bool exists = host::real_disk().resolve(file.path).type == host::FileType::regular;
        const bool ledger = exists && file.appended && !file.made;
        draft.protect.push_back({policy::escape_glob(policy_path(file.path, request)),
                                 (file.appended ? "appended to" : "written") + in_test(file.test),
                                 ledger});
    }
    std::ranges::stable_sort(draft.protect, std::greater(), &policy::DraftEntry::active);
    if (draft.protect.size() > most_paths) {
        draft.notes.push_back(
            fmt::format("{} more paths were written; `belljar audit` reports all.",
                        draft.protect.size() - most_paths));
        draft.protect.resize(most_paths);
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
    add_paths(findings, request, draft);
    return draft;
}

} // namespace belljar::audit
