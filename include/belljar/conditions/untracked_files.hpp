#pragma once

#include "belljar/sandbox/run.hpp"

#include <set>

namespace belljar::conditions {

/// What a fresh checkout would lack even after its dependencies were installed and it was built:
/// all that git does not track, less virtualenvs, dependencies, build output and belljar's files.
/// Paths are relative to the project, and a directory comes after everything in it. It is listed
/// only if all in it is. git runs in a sandbox that is made from `request`.
Result<std::vector<std::string>> untracked_files(const sandbox::Request& request);

/// The files that git tracks and the directories that hold them. None outside a repository.
Result<std::set<std::string>> tracked_files(const sandbox::Request& request);

/// `path` and all beneath it, with nothing left out, in that same form and order.
std::vector<std::string> whole_tree(const std::string& project, const std::string& path);

} // namespace belljar::conditions
