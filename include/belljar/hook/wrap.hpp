#pragma once

#include "belljar/host/caller.hpp"

#include <optional>

namespace belljar::hook {

/// The shell command `line` with `belljar` put before each test command that would run outside a
/// sandbox, in a project that has a policy. Nothing if there is none, or the line is not
/// understood. `caller.directory` is where the line starts, and `belljar` is the shell word that
/// starts belljar.
std::optional<std::string> wrap_tests(std::string_view line, const host::Caller& caller,
                                      const std::string& belljar);

} // namespace belljar::hook
