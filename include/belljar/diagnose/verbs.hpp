#pragma once

#include "belljar/diagnose/trials.hpp"

// The two ways into the search. Each prints what it finds, and fills the report.
namespace belljar::diagnose {

/// Finds what decides whether the command passes.
Result<> why(TrialSetup setup, report::Report& report);

/// Finds the conditions that make the command fail. It tries those in `setup.values`, or all if
/// there are none, each with `runs` settings.
Result<> shake(TrialSetup setup, std::size_t runs, report::Report& report);

/// Adds conditions to `setup.values`, from NAME or NAME=VALUE between commas.
Result<> choose_conditions(TrialSetup& setup, std::string_view names);

} // namespace belljar::diagnose
