#include "belljar/sys/random.hpp"

#include <sys/random.h>
#include <unistd.h>

#include <chrono>

namespace belljar::sys {

std::string random_name() {
    constexpr std::string_view alphabet = "abcdefghijklmnopqrstuvwxyz234567";
    std::uint64_t bits = 0;
    if (::getrandom(&bits, sizeof bits, GRND_NONBLOCK) != sizeof bits) {
        bits = std::chrono::steady_clock::now().time_since_epoch().count() * ::gettid();
    }
    std::string name(8, ' ');
    for (char& letter : name) {
        letter = alphabet[bits % alphabet.size()];
        bits /= alphabet.size();
    }
    return name;
}

} // namespace belljar::sys
