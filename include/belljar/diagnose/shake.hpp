#pragma once

#include "belljar/diagnose/trials.hpp"

namespace belljar::diagnose {

struct ShakeOptions {
    std::set<std::string, std::less<>> only; ///< Empty for every condition.
    std::size_t runs = 5;
    std::uint64_t seed = 1;

    /// Adds conditions to `only`, from names between commas.
    Result<> choose(std::string_view names);
};

/// Finds the conditions that make the command fail, prints them, and fills the report.
Result<> shake(TrialSetup setup, const ShakeOptions& options, report::Report& report);

} // namespace belljar::diagnose
