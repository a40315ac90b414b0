#pragma once

#include "belljar/host/caller.hpp"
#include "belljar/policy/policy.hpp"

namespace belljar::policy {

/// Every preset that is built in.
std::vector<std::string> preset_names();

/// Adds a preset's name to a list, or says that there is no such preset.
Result<> add_preset_name(std::vector<std::string>& names, std::string_view name);

/// The toolchains whose files are in `project`, or on the way down from there to `directory`.
std::vector<std::string> detect_presets(const std::string& project, const std::string& directory);

/// The rules of a preset that exists.
Result<Policy> read_preset(const std::string& name, const std::string& project,
                           const host::Caller& caller);

} // namespace belljar::policy
