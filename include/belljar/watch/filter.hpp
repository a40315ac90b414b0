#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <span>

// The build compiles these from calls.hpp with libseccomp, which spares each start-up that work.
namespace belljar::watch {

/// The seccomp program. `messages`: also trap sendmsg, which can name a socket without connecting.
std::span<const sock_filter> filter(bool messages);

struct CallNumber {
    std::uint32_t architecture;
    int number;
    std::size_t index; ///< In `calls`.
};

/// Sorted by architecture, then by number.
std::span<const CallNumber> call_numbers();

} // namespace belljar::watch
