#pragma once

#include "belljar/policy/policy.hpp"

namespace belljar::conditions {

/// What a fresh checkout would lack even after its dependencies were installed and it was built:
/// all that git does not track, less virtualenvs, dependencies, build output and belljar's files.
/// With `names`, it is all that git does not track at or beneath those.
///
/// Paths are relative to the project. A directory comes after everything in it, and is listed only
/// if all of that is.
Result<std::vector<std::string>> untracked_files(const policy::Policy& policy,
                                                 const std::vector<std::string>& names = {});

} // namespace belljar::conditions
