#pragma once

#include "belljar/each/finished.hpp"
#include "belljar/each/suite.hpp"
#include "belljar/report/report.hpp"

namespace belljar::each {

/// Well-formed XML, whatever bytes the names and the output hold. `results` go with `jobs`.
std::string to_junit(const std::vector<Job>& jobs, const std::vector<Finished>& results);

/// For one sandbox: a failure for each offending test. If there is none, one case for the command,
/// which `name` stands for.
std::string to_junit(const report::Report& report, const std::string& project,
                     const std::string& name, double seconds);

} // namespace belljar::each
