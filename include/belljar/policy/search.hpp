#pragma once

#include "belljar/policy/load.hpp"

namespace belljar::policy {

inline constexpr std::string_view policy_file_name = "belljar.toml";

struct PolicyFile {
    std::string path;      ///< Absolute.
    std::string name;      ///< As messages show it.
    std::string directory; ///< With no links in it. Empty for a pipe, which is in none.
    std::string text;
};

/// The nearest directory with a .git, from `directory` upwards; empty if there is none.
std::string find_git_top(const std::string& directory);

/// The belljar.toml of a directory, if it has one. It must be trustworthy. Messages call it `name`.
Result<std::optional<PolicyFile>> read_policy_in(const host::Caller& caller,
                                                 const std::string& directory, std::string name);

/// The file that the flags name or the search finds, if there is one.
Result<std::optional<PolicyFile>> find_policy_file(const host::Caller& caller, const Flags& flags,
                                                   const std::string& git_top);

/// The user's own list of ledgers, if there is one.
Result<std::optional<PolicyFile>> find_protect_list(const host::Caller& caller);

/// The text of belljar.known; empty if there is no such file.
Result<std::string> read_known_file(const host::Caller& caller, const Flags& flags,
                                    const std::string& path);

/// Sets the file and the project of a policy that has its `git_top`.
Result<> locate_project(const host::Caller& caller, const Flags& flags,
                        const std::optional<PolicyFile>& file, Policy& policy);

} // namespace belljar::policy
