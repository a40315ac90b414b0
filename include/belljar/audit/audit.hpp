#pragma once

#include "belljar/audit/reads.hpp"
#include "belljar/audit/writes.hpp"
#include "belljar/policy/draft.hpp"

namespace belljar::audit {

struct AuditOptions {
    bool inherit = false;
    bool all_names = false;
    bool in_place = false;
    bool host_network = false; ///< --network host was given.
};

struct AuditResult {
    /// Its outcome's gaps, and its report's writes, are the whole audit's.
    Reads reads;
    std::vector<WrittenFile> files;
    std::map<std::string, std::uint64_t> folded;
    bool all_files = true; ///< False if writes went unseen.
    /// The user's own rules for variables that nothing was seen to read.
    std::vector<policy::NameRule> unread;
};

/// Runs the command once, with the project shadowed, and watches what it reads and writes.
Result<AuditResult> run(sandbox::Request request, const AuditOptions& settings);

/// The report's lists less what needs no action: reads that are no leak, and all but the first test
/// at each place, file and address.
report::Audit only_findings(const Reads& reads);

/// The findings for people, one message for each part. Each is for report::say.
std::vector<std::string> summarise(const AuditResult& findings, const sandbox::Request& request);

/// `path` as a policy would spell it: relative to the project, or to HOME with a ~.
std::string policy_path(const std::string& path, const sandbox::Request& request);

} // namespace belljar::audit
