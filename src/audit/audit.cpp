#include "belljar/audit/audit.hpp"

#include "belljar/audit/dependencies.hpp"
#include "belljar/runners/hooks.hpp"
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

/// Keeps one of each run of items with the same key, and one that has a test if it can.
template <class Item, class Key> void keep_one_test(std::vector<Item>& items, Key key) {
    std::vector<Item> kept;
    for (Item& item : items) {
        if (kept.empty() || key(kept.back()) != key(item)) {
            kept.push_back(std::move(item));
        } else if (!kept.back().test) {
            kept.back().test = std::move(item.test);
        }
    }
    items = std::move(kept);
}

void add_gaps(AuditResult& findings, const Writes& writes, const Dependencies& dependencies) {
    sandbox::Outcome& outcome = findings.reads.outcome;
    const auto warn = [&](std::string text) {
        outcome.notes.push_back({Severity::warning, std::move(text)});
    };
    if (!dependencies.complete()) {
        warn(fmt::format("only the first {} reads of personal files, and connections, are listed "
                         "with their tests",
                         Dependencies::most_entries));
    }
    if (!findings.reads.complete) {
        warn("the audit's log overflowed or was damaged, so some reads are missing; "
             "audit fewer tests at a time");
    }
    if (!findings.reads.all_tests) {
        warn(fmt::format("every place that read a variable is listed, but after {} "
                         "reads not with all its tests",
                         Reads::most_entries));
    }
    if (!outcome.observed) {
        warn("system calls were not watched, so no file and no connection is listed");
    } else if (!writes.complete()) {
        warn(fmt::format("only the first {} files written are listed", Writes::most_files));
    }

    // These have a message of their own in the summary.
    for (const report::Unobserved& process : findings.reads.audit.unobserved) {
        outcome.notes.push_back({Severity::gap, fmt::format("reads by {} were not seen: {}",
                                                            process.program, process.reason)});
    }
}

} // namespace

report::Audit only_findings(const Reads& reads) {
    report::Audit audit = reads.audit;
    std::erase_if(audit.reads, [&](const report::Read& read) {
        return !reads.leaks.contains(read.name) && !reads.mentioned_leaks.contains(read.name);
    });
    keep_one_test(audit.reads, [](const report::Read& read) {
        return std::tie(read.name, read.program, read.location);
    });
    keep_one_test(audit.copies,
                  [](const report::Copy& copy) { return std::tie(copy.program, copy.location); });
    for (auto* list : {&audit.files, &audit.connections}) {
        keep_one_test(
            *list, [](const report::Dependency& one) { return std::tie(one.target, one.program); });
    }
    return audit;
}

Result<AuditResult> run(sandbox::Request request, const AuditOptions& settings) {
    request.options.inherit = settings.inherit;
    const auto prepared = sandbox::prepare(request, {.in_place = settings.in_place,
                                                     .hands_over_secrets = settings.inherit,
                                                     .host_network = settings.host_network});
    if (!prepared) {
        return failure(prepared);
    }
    const auto untracked = personal_project_files(request);
    Dependencies dependencies({request.policy, *request.caller},
                              {untracked.begin(), untracked.end()});
    runners::attach_hooks(request);
    const runners::HookCheck hooks(request);
    Writes writes(request.policy, *request.caller);
    request.observers.write = [&, earlier = request.observers.write](const std::string& path,
                                                                     std::string_view operation,
                                                                     const auto& test) {
        if (earlier) {
            earlier(path, operation, test);
        }
        writes.add(path, operation, test);
        if (makes(operation, path)) {
            dependencies.add_made(path);
        }
    };
    request.observers.read = std::bind_front(&Dependencies::add_read, &dependencies);
    request.observers.connect = std::bind_front(&Dependencies::add_connection, &dependencies);
    auto reads = watch_reads(request, settings.all_names);
    if (!reads) {
        return failure(reads);
    }
    hooks.conclude(reads->outcome);
    for (const watch::Attempt& attempt : reads->outcome.blocked) {
        if (!attempt.connection && !attempt.shadowed && attempt.path != watch::Tally::overflow) {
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
    findings.reads.audit.files = dependencies.files();
    findings.reads.audit.connections = dependencies.connections();
    add_gaps(findings, writes, dependencies);
    return findings;
}

} // namespace belljar::audit
