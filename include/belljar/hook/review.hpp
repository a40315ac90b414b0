#pragma once

#include "belljar/host/caller.hpp"

#include <optional>
#include <vector>

namespace belljar::hook {

/// What a shell command does that the hook cares about.
struct Review {
    /// The command with belljar put before each test command that would run outside a sandbox, in a
    /// project that has a policy. Nothing if there is none.
    std::optional<std::string> wrapped;
    /// The options that it gives to belljar there which loosen the policy.
    std::vector<std::string> loosening;
    /// The files that it plainly changes; absolute.
    std::vector<std::string> changed;
};

/// Finds nothing in a line that is not understood. `caller.directory` is where the line starts, and
/// `belljar` is the shell word that starts belljar.
Review review_command(std::string_view line, const host::Caller& caller,
                      const std::string& belljar);

} // namespace belljar::hook
