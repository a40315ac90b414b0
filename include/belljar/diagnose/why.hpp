#pragma once

#include "belljar/diagnose/trials.hpp"

namespace belljar::diagnose {

/// Finds what decides whether the command passes, prints it, and fills the report.
Result<> why(TrialSetup setup, report::Report& report);

} // namespace belljar::diagnose
