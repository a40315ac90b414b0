#pragma once

#include <string>
#include <string_view>
#include <vector>

// The library that repeats a call when a signal ended its wait for the supervisor.
namespace belljar::retry {

/// Its file name, by which it finds itself in LD_PRELOAD, and its content.
std::string_view library_name();
std::string_view library();

/// Whether `program`, sought in the directories of `search`, would load the library from `path`,
/// and so see nothing of it.
bool suits(const std::string& program, const std::string& search, const std::string& path);

/// These NAME=VALUE entries, changed to load the library from `path`.
std::vector<std::string> with_library(std::vector<std::string> environment,
                                      const std::string& path);

} // namespace belljar::retry
