#pragma once

#include "belljar/diagnose/trials.hpp"

namespace belljar::diagnose {

/// Finds the variables or files that decide whether the command passes, prints them, and fills the
/// report.
Result<> why(TrialSetup setup, report::Report& report);

} // namespace belljar::diagnose
