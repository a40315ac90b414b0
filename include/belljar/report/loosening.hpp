#pragma once

#include "belljar/host/caller.hpp"
#include "belljar/policy/policy.hpp"

namespace belljar::report {

/// Something that one policy lets tests do, or get away with, and another did not.
struct Loosening {
    std::string text;
    policy::Origin origin; ///< Of the rule in the later policy; the default's if a rule has gone.
};

/// Compares what the two policies come to, and not how they are written. Leaves out known lists.
std::vector<Loosening> loosenings(const policy::Policy& before, const policy::Policy& after,
                                  const host::Caller& caller);

} // namespace belljar::report
