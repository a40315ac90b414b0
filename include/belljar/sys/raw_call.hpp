#pragma once

#include <sys/syscall.h>

#include <array>
#include <type_traits>

namespace belljar::sys {

/// A system call that returns -errno and touches no thread-local state, for processes that share
/// their memory, and so their errno, with one of belljar's threads.
inline long raw_call(long number, long a, long b, long c, long d, long e, long f) {
#if defined(__x86_64__)
    register long r10 asm("r10") = d;
    register long r8 asm("r8") = e;
    register long r9 asm("r9") = f;
    asm volatile("syscall"
                 : "+a"(number)
                 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                 : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x8 asm("x8") = number;
    register long x0 asm("x0") = a;
    register long x1 asm("x1") = b;
    register long x2 asm("x2") = c;
    register long x3 asm("x3") = d;
    register long x4 asm("x4") = e;
    register long x5 asm("x5") = f;
    asm volatile("svc 0"
                 : "+r"(x0)
                 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                 : "memory");
    return x0;
#else
#error "belljar supports x86-64 and AArch64"
#endif
}

template <class T> long raw_word(T value) {
    if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
        return reinterpret_cast<long>(value);
    } else {
        return static_cast<long>(value);
    }
}

template <class... Arguments> long raw(long number, Arguments... arguments) {
    const std::array<long, 6> words{raw_word(arguments)...};
    return raw_call(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

} // namespace belljar::sys
