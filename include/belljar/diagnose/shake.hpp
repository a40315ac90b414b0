#pragma once

#include "belljar/diagnose/executor.hpp"

namespace belljar::diagnose {

struct Shaking {
    std::set<std::string, std::less<>> only; ///< Empty for every condition.
    std::size_t runs = 5;
    std::uint64_t seed = 1;

    /// Adds conditions to `only`, from names between commas.
    Result<> choose(std::string_view names);
};

/// Finds the conditions that make the command fail, prints them, and fills the report.
Result<> shake(Job job, const Shaking& shaking, report::Report& report);

} // namespace belljar::diagnose
