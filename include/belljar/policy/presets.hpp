#pragma once

#include "belljar/host/caller.hpp"
#include "belljar/policy/policy.hpp"

namespace belljar::policy {

/// Every preset that is built in.
std::vector<std::string> preset_names();

/// The toolchains whose files are in `project`, or on the way down from there to `directory`.
std::vector<std::string> detect_presets(const std::string& project, const std::string& directory);

/// Adds the name and the rules of a preset that exists, to a policy that has its project.
Result<> add_preset(const std::string& name, const host::Caller& caller, Policy& policy);

} // namespace belljar::policy
