#include "belljar/sys/random.hpp"

#include <unistd.h>

#include <cstdint>
#include <tuple>

namespace belljar::sys {

std::string random_name() {
    constexpr std::string_view alphabet = "abcdefghijklmnopqrstuvwxyz";
    std::uint64_t bits = 0;
    // It fails only where a filter refuses it. Whoever makes a file of this name checks for
    // another.
    std::ignore = ::getentropy(&bits, sizeof bits);
    std::string name(8, ' ');
    for (char& letter : name) {
        letter = alphabet[bits % alphabet.size()];
        bits /= alphabet.size();
    }
    return name;
}

} // namespace belljar::sys
