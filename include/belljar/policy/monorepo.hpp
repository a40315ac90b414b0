#pragma once

#include "belljar/host/caller.hpp"
#include "belljar/policy/policy.hpp"

// The other policy files of a checkout. Only what they protect counts.
namespace belljar::policy {

/// Adds to `policy` the `protect` rules and the project of the belljar.toml in `directory`, the
/// file's path to `other_files`, and a warning if it does not load. Does nothing if there is no
/// such file, or if the policy has it already.
void add_ledgers_of(const std::string& directory, const host::Caller& caller, Policy& policy);

/// For a directory that a write has entered: a policy with nothing but what add_ledgers_of() adds
/// to `loaded`. That is nothing outside the project, and in hidden and dependency folders. The
/// directory is absolute, with no links in it.
Policy nested_ledgers(const std::string& directory, const host::Caller& caller,
                      const Policy& loaded);

} // namespace belljar::policy
