#pragma once

#include "belljar/plan/plan.hpp"

// The library that repeats a call when a signal ended its wait for the supervisor.
namespace belljar::retry {

/// Whether a supervisor watches the sandbox, and the policy leaves the library on.
bool is_wanted(const plan::Plan& plan, const host::Features& host, const policy::Policy& policy);

/// Why a sandbox whose private directories lie in the host's `directory` cannot have the library.
std::optional<Note> obstacle_in(const std::string& directory);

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
