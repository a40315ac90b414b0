#pragma once

#include "belljar/diagnose/trials.hpp"

namespace belljar::diagnose {

struct ShakeOptions {
    /// The conditions to try, each with the values that the user gave it. Empty for all.
    std::map<std::string, std::vector<std::string>> only;
    std::size_t runs = 5;
    std::uint64_t seed = 1;

    /// Adds conditions to `only`, from NAME or NAME=VALUE between commas.
    Result<> choose(std::string_view names);
};

/// Finds the conditions that make the command fail, prints them, and fills the report.
Result<> shake(TrialSetup setup, const ShakeOptions& options, report::Report& report);

} // namespace belljar::diagnose
