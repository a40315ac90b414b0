#pragma once

#include "belljar/audit/audit.hpp"

namespace belljar::audit {

struct StrictDraft {
    policy::Draft draft;
    std::optional<AuditResult> audit; ///< Of the run that the draft follows, if there is a command.
    std::size_t blocked = 0;          ///< The comments for what stays blocked.
};

/// Drafts a policy for the request's command, if it has one. The command runs on a shadowed
/// project. It runs twice if it makes files there, to see which parts of their names change. `tell`
/// is given a line about each run whose output is not shown.
Result<StrictDraft> draft_strict_policy(const sandbox::Request& request,
                                        const std::function<void(std::string_view)>& tell);

} // namespace belljar::audit
