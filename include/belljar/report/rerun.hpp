#pragma once

#include "belljar/host/caller.hpp"

#include <string>
#include <vector>

namespace belljar::report {

/// A command line for a shell that holds no variable's value, though the shell that started belljar
/// may have put some into `words`. A value that the caller's environment has becomes "$NAME".
/// Any other in a word NAME=VALUE becomes "${NAME?}", unless it is a path or plainly no secret.
std::string without_values(const std::vector<std::string>& words, const host::Caller& caller);

} // namespace belljar::report
