#include "belljar/audit/audit.hpp"

#include "belljar/runners/runner.hpp"
#include "belljar/sandbox/investigation.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::audit {
namespace {

std::vector<policy::NameRule> unread_rules(const policy::Policy& policy,
                                           const std::vector<report::Read>& reads) {
    std::vector<policy::NameRule> rules = policy.pass;
    rules.insert(rules.end(), policy.require.begin(), policy.require.end());
    for (const policy::Setting& setting : policy.set) {
        rules.push_back({setting.name, setting.origin});
    }
    std::set<std::string> names;
    for (const report::Read& read : reads) {
        names.insert(read.name);
    }
    std::erase_if(rules, [&](const policy::NameRule& rule) {
        return rule.origin.layer < policy::Layer::file ||
               std::ranges::any_of(names, [&](const std::string& name) {
                   return plan::name_matches(rule.name, name);
               });
    });
    return rules;
}

void add_gaps(AuditResult& findings, const Writes& writes, Notes gaps) {
    sandbox::Outcome& outcome = findings.reads.outcome;
    if (!findings.reads.complete) {
        gaps.push_back({Severity::warning,
                        "the audit's log overflowed or was damaged, so some reads are missing; "
                        "audit fewer tests at a time"});
    }
    if (!outcome.observed) {
        gaps.push_back({Severity::warning,
                        "writes were not watched, so the files that were written are not listed"});
    } else if (!writes.complete()) {
        gaps.push_back({Severity::warning, fmt::format("only the first {} files written are listed",
                                                       Writes::most_files)});
    }

    // These have a message of their own in the summary.
    for (const report::Unobserved& process : findings.reads.audit.unobserved) {
        gaps.push_back({Severity::gap, fmt::format("reads by {} were not seen: {}", process.program,
                                                   process.reason)});
    }
    append(outcome.notes, gaps);
}

} // namespace

Result<AuditResult> run(sandbox::Request request, const AuditOptions& settings) {
    request.options.inherit = settings.inherit;
    auto gaps = sandbox::prepare(request, {.in_place = settings.in_place,
                                           .hands_over_secrets = settings.inherit,
                                           .host_network = settings.host_network});
    if (!gaps) {
        return failure(gaps);
    }
    runners::attach_pytest_plugin(request);
    Writes writes(request.policy, *request.caller);
    request.observers.write = std::bind_front(&Writes::add, &writes);
    auto reads = watch_reads(request, settings.all_names);
    if (!reads) {
        return failure(reads);
    }
    for (const watch::Attempt& attempt : reads->outcome.blocked) {
        if (!attempt.ledger) {
            writes.add_blocked(attempt);
        }
    }

    AuditResult findings{
        .reads = std::move(*reads), .files = writes.files(), .folded = writes.folded()};
    findings.all_files = findings.reads.outcome.observed && writes.complete();
    findings.unread = unread_rules(request.policy, findings.reads.audit.reads);
    for (const WrittenFile& file : findings.files) {
        findings.reads.audit.writes.push_back({file.path, file.test});
    }
    add_gaps(findings, writes, std::move(*gaps));
    return findings;
}

} // namespace belljar::audit
