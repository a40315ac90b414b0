#pragma once

#include "belljar/sandbox/run.hpp"

namespace belljar::report {

/// What `belljar explain` prints: the plan, with the origin of each part.
std::string explain(const sandbox::Request& request, const sandbox::Built& built);

} // namespace belljar::report
