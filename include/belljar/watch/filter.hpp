#pragma once

#include "belljar/plan/traps.hpp"

#include <linux/filter.h>

#include <cstdint>
#include <span>

// The build compiles these from calls.hpp with libseccomp, which spares each start-up that work.
namespace belljar::watch {

/// The seccomp program that traps writes, and these groups of calls.
std::span<const sock_filter> filter(plan::Traps traps);

struct CallNumber {
    std::uint32_t architecture;
    int number;
    std::size_t index; ///< In `calls`.
};

/// Sorted by architecture, then by number.
std::span<const CallNumber> call_numbers();

} // namespace belljar::watch
