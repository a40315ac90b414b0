#pragma once

#include "belljar/audit/audit.hpp"

namespace belljar::audit {

struct StrictDraft {
    policy::Draft draft;
    std::optional<AuditResult> audit; ///< Of the run that the draft follows, if there is a command.
    std::size_t blocked = 0;          ///< The comments for what stays blocked.
    Notes notes;                      ///< Where the files went that the command left.
};

/// Drafts a strict policy for the request's command, if it has one. The command runs in the real
/// project, where it can only make new files, and those that it leaves are moved out again.
/// It runs twice if it makes scratch files, to see which parts of their names change.
Result<StrictDraft> draft_strict_policy(const sandbox::Request& request);

} // namespace belljar::audit
