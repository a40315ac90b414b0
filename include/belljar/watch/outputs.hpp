#pragma once

#include "belljar/host/caller.hpp"
#include "belljar/policy/policy.hpp"
#include "belljar/watch/other_names.hpp"

namespace belljar::watch {

/// The ways to a ledger that do not pass through the sandbox. The checks of one object share a
/// walk of the ledgers.
class Outputs {
public:
    Outputs(const policy::Policy& policy, const host::Caller& caller)
        : policy_(policy), caller_(caller) {}

    /// Fails if belljar itself would change a ledger by writing to this absolute path.
    Result<> check_path(const std::string& path);

    /// Fails if one of belljar's descriptors is open for writing to a ledger.
    Result<> check_descriptor(int fd);

    /// What the checks so far may have missed.
    Notes gaps() const { return others_.gaps("were not followed when output files were checked"); }

private:
    const plan::PathSet& ledgers();
    std::optional<std::string> ledger_at(const std::string& path);

    const policy::Policy& policy_;
    const host::Caller& caller_;
    std::optional<plan::PathSet> ledgers_;
    OtherNames others_;
};

} // namespace belljar::watch
