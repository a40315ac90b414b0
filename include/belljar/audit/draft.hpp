#pragma once

#include "belljar/audit/audit.hpp"
#include "belljar/policy/load.hpp"

namespace belljar::audit {

struct Drafted {
    policy::Draft draft;
    std::optional<sandbox::Outcome> outcome; ///< Of the run that the draft follows, if any.
    std::size_t blocked = 0;                 ///< The paths and addresses that stay blocked.
};

/// Drafts a policy from the flags, and from one run of the request's command, if it has one, on a
/// shadowed project. If that fails with .env files hidden, it runs once more with them.
Result<Drafted> draft_policy(const sandbox::Request& request, const policy::Flags& flags);

} // namespace belljar::audit
