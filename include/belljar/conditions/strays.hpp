#pragma once

#include "belljar/sys/result.hpp"

#include <vector>

namespace belljar::conditions {

/// What a fresh checkout would lack even after its dependencies were installed and it was built:
/// the `untracked` paths and all beneath them, less virtualenvs, dependencies and build output.
/// Paths are relative to `project`, and a directory comes after everything in it.
std::vector<std::string> strays(const std::string& project,
                                const std::vector<std::string>& untracked);

/// `path` and all beneath it, with nothing left out, in that same form and order.
std::vector<std::string> whole_tree(const std::string& project, const std::string& path);

} // namespace belljar::conditions
