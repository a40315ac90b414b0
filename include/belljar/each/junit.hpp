#pragma once

#include "belljar/each/finished.hpp"
#include "belljar/each/suite.hpp"

namespace belljar::each {

/// Well-formed XML, whatever bytes the names and the output hold. `results` go with `jobs`.
std::string to_junit(const std::vector<Job>& jobs, const std::vector<Finished>& results);

} // namespace belljar::each
