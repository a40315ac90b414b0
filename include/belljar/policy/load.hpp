#pragma once

#include "belljar/host/caller.hpp"
#include "belljar/policy/policy.hpp"

namespace belljar::policy {

/// The command line's part of a policy, as typed.
struct Flags {
    std::optional<std::string> file;
    bool no_policy = false;
    std::vector<std::string> profiles;
    std::vector<std::string> presets;
    std::vector<std::string> pass;
    std::vector<std::string> set; ///< NAME=VALUE
    std::vector<std::string> unset;
    std::vector<std::string> protect;
    std::vector<std::string> read_only;
    std::vector<std::string> private_;
    std::vector<std::string> write;
    std::vector<std::string> show;
    std::vector<std::string> hide;
    std::vector<std::string> connect;
    bool strict = false;
    std::optional<std::string> network;
    std::optional<std::string> timeout;
    std::string program; ///< The command's first word, by which a preset may be detected.
};

/// Finds the project and its policy file, and merges every source of rules.
/// An error names the file and line, or the flag, and the likely fix.
Result<Policy> load(const host::Caller& caller, const Flags& flags);

/// The profiles of the file that load() would use; none if it cannot be read.
std::vector<std::string> profile_names(const host::Caller& caller, const Flags& flags);

} // namespace belljar::policy
