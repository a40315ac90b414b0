#pragma once

#include "belljar/host/caller.hpp"
#include "belljar/runners/launchers.hpp"

#include <vector>

// How a command stands to the policy of the project that it concerns.
namespace belljar::hook {

struct FoundPolicy {
    /// Absolute. Empty if the file cannot be read: belljar will say what is wrong with it.
    std::string path;
    std::string text;
    bool from_argument = false; ///< The search from the working directory would not find it.
};

/// The policy of the caller's directory, or else of a path among the command's arguments.
std::optional<FoundPolicy> policy_for(runners::Arguments command, const host::Caller& caller);

/// The options in a belljar command that would let through what its project's policy blocks.
std::vector<std::string> loosening_options(runners::Arguments command, const host::Caller& caller);

/// Whether the command is a pytest that will start itself again inside belljar.
bool wraps_itself(runners::Arguments command, const FoundPolicy& policy,
                  const host::Caller& caller);

/// Whether a file is a policy, a known list or the user's own list of ledgers.
bool holds_rules(std::string_view path);

/// Without links. A path that does not exist yet keeps the name that it was given.
std::string resolve(const std::string& path);

} // namespace belljar::hook
