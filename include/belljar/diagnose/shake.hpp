#pragma once

#include "belljar/diagnose/trials.hpp"

namespace belljar::diagnose {

/// Adds conditions to `setup.values`, from NAME or NAME=VALUE between commas.
Result<> choose_conditions(TrialSetup& setup, std::string_view names);

/// Finds the conditions that make the command fail, prints them, and fills the report. It tries
/// those in `setup.values`, or all if there are none, each with `runs` settings.
Result<> shake(TrialSetup setup, std::size_t runs, report::Report& report);

} // namespace belljar::diagnose
