#pragma once

#include "belljar/diagnose/experiment.hpp"

namespace belljar::diagnose {

/// The variables that are not the same in the caller's environment as in the clean one, but for
/// those that --set or --unset fixes for every trial.
Changes variable_suspects(const host::Caller& caller, const plan::Variables& clean,
                          const policy::Policy& policy);

/// Moves the variables whose names were read to the front, and says how many they are.
std::size_t put_first(Changes& suspects, const std::vector<std::string>& sorted_names);

} // namespace belljar::diagnose
