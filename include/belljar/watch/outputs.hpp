#pragma once

#include "belljar/host/caller.hpp"
#include "belljar/policy/policy.hpp"

// The ways to a ledger that do not pass through the sandbox.
namespace belljar::watch {

/// Fails if belljar itself would change a ledger by writing to this absolute path.
Result<> check_output(const std::string& path, const policy::Policy& policy,
                      const host::Caller& caller);

/// Fails if one of belljar's descriptors is open for writing to a ledger.
Result<> check_descriptor(int fd, const policy::Policy& policy, const host::Caller& caller);

} // namespace belljar::watch
