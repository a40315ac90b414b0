#pragma once

#include "belljar/plan/traps.hpp"

#include <linux/filter.h>

#include <cstdint>
#include <span>

// The build compiles these from calls.hpp with libseccomp, which spares each start-up that work.
namespace belljar::watch {

/// Instructions that trap one group of calls, and pass every other call on to what follows them.
struct FilterPart {
    plan::Traps group; ///< 0: the calls that are always trapped.
    std::span<const sock_filter> instructions;
};

std::span<const FilterPart> filter_parts();

struct CallNumber {
    std::uint32_t architecture;
    int number;
    std::size_t index; ///< In `calls`.
};

/// Sorted by architecture, then by number.
std::span<const CallNumber> call_numbers();

} // namespace belljar::watch
