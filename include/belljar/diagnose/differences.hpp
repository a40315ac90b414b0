#pragma once

#include "belljar/diagnose/minimise.hpp"
#include "belljar/plan/environment.hpp"

namespace belljar::diagnose {

/// A variable that is not the same in the caller's environment as in the clean one.
struct Difference {
    std::string name;
    bool caller_has_it = true;
    std::optional<std::string> set_by; ///< The rule that gives it its clean value, if it has one.
};

using Differences = std::vector<Difference>;

/// Leaves out the variables that --set or --unset fixes for every trial.
Differences differences(const host::Caller& caller, const plan::Variables& clean,
                        const policy::Policy& policy);

/// Moves the differences whose names were read to the front, and says how many they are.
std::size_t put_first(Differences& all, const std::vector<std::string>& sorted_names);

/// Has the policy give the chosen variables as the caller has them.
void restore(policy::Policy& policy, const Differences& all, const Subset& chosen);

/// The options that do the same.
std::vector<std::string> flags_to_restore(const Differences& all, const Subset& chosen);

} // namespace belljar::diagnose
