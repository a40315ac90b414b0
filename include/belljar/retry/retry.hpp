#pragma once

#include <string>
#include <vector>

// Handing the preloaded library to the command. It marks calls that need no trap, leads lookups
// into the shadow, and repeats a call when a signal ended its wait for the supervisor.
namespace belljar::retry {

/// Whether `program`, sought in the directories of `search`, would load the library from `path`,
/// and so see nothing of it.
bool suits(const std::string& program, const std::string& search, const std::string& path);

/// These NAME=VALUE entries, changed to load the library from `path`.
std::vector<std::string> with_library(std::vector<std::string> environment,
                                      const std::string& path);

} // namespace belljar::retry
