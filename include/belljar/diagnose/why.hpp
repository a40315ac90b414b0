#pragma once

#include "belljar/diagnose/executor.hpp"

namespace belljar::diagnose {

/// Finds the variables that decide whether the command passes, prints them, and fills the report.
Result<> why(Job job, report::Report& report);

} // namespace belljar::diagnose
