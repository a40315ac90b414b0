// libseccomp merges the rules of several groups for one call. These run what it has made of them.
#include "belljar/watch/calls.hpp"
#include "belljar/watch/filter.hpp"
#include "belljar/watch/hints.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include <array>
#include <bit>
#include <cerrno>

namespace belljar::watch {
namespace {

/// Runs the program for a call whose third argument is `flags`.
unsigned answer_to(plan::Traps traps, int number, std::uint64_t flags = 0, bool marked = false) {
    const auto* native = call_numbers().data();
    while ((native->architecture & __AUDIT_ARCH_64BIT) == 0) {
        ++native;
    }
    const seccomp_data call{number,
                            native->architecture,
                            0,
                            {0, 0, flags, 0, 0, marked ? std::uint64_t{BELLJAR_MARK} : 0}};
    const auto words = std::bit_cast<std::array<std::uint32_t, sizeof call / 4>>(call);
    std::uint32_t value = 0;
    for (const sock_filter* at = filter(traps).data();; ++at) {
        switch (at->code) {
        case BPF_LD | BPF_W | BPF_ABS: value = words.at(at->k / 4); break;
        case BPF_ALU | BPF_AND: value &= at->k; break;
        case BPF_JMP: at += at->k; break;
        case BPF_JMP | BPF_JEQ: at += value == at->k ? at->jt : at->jf; break;
        case BPF_JMP | BPF_JGT: at += value > at->k ? at->jt : at->jf; break;
        case BPF_JMP | BPF_JGE: at += value >= at->k ? at->jt : at->jf; break;
        default: EXPECT_EQ(at->code, BPF_RET); return at->k;
        }
    }
}

bool is_trapped(plan::Traps traps, int number, std::uint64_t flags, bool marked) {
    return answer_to(traps, number, flags, marked) == SECCOMP_RET_USER_NOTIF;
}

TEST(Filter, ACallThatIsNewerThanTheTableIsRefusedWhereItCouldTruncate) {
    for (plan::Traps traps = 0; traps <= plan::all_traps; ++traps) {
        SCOPED_TRACE(traps);
        const unsigned expected =
            (traps & plan::truncation) != 0 ? SECCOMP_RET_ERRNO | ENOSYS : SECCOMP_RET_ALLOW;
        EXPECT_EQ(answer_to(traps, newest_call + 1), expected);
        EXPECT_EQ(answer_to(traps, 999), expected);
        EXPECT_EQ(answer_to(traps, 0xf0005), SECCOMP_RET_ALLOW); // 32-bit ARM's set_tls.
        EXPECT_EQ(answer_to(traps, SYS_clone3), SECCOMP_RET_ALLOW);
        for (const Call& call : calls) {
            EXPECT_TRUE(call.number == no || is_trapped(traps, call.number, 0, true)) << call.name;
        }
    }
}

TEST(Filter, NoMarkLetsAnExistingFileBeOpenedForWriting) {
    for (plan::Traps traps = 0; traps <= plan::all_traps; ++traps) {
        for (const int flags : {O_WRONLY, O_RDWR, O_TRUNC, O_CREAT, O_RDWR | O_EXCL}) {
            EXPECT_TRUE(is_trapped(traps, SYS_openat, flags, true)) << traps << ' ' << flags;
        }
        EXPECT_TRUE(is_trapped(traps, SYS_openat, O_CREAT | O_EXCL, false)) << traps;
        EXPECT_TRUE(is_trapped(traps, SYS_faccessat, W_OK, true)) << traps;
    }
}

TEST(Filter, ALookUpIsTrappedOnlyForTheGroupsThatNeedIt) {
    for (plan::Traps traps = 0; traps <= plan::all_traps; ++traps) {
        SCOPED_TRACE(traps);
        const bool reads = (traps & plan::reads) != 0;
        const bool lookups = (traps & plan::lookups) != 0;
        EXPECT_EQ(is_trapped(traps, SYS_openat, O_RDONLY, false), reads || lookups);
        EXPECT_EQ(is_trapped(traps, SYS_openat, O_RDONLY, true), reads);
        EXPECT_EQ(is_trapped(traps, SYS_openat, O_DIRECTORY, false), lookups);
        EXPECT_EQ(is_trapped(traps, SYS_faccessat, R_OK, false), lookups);
        EXPECT_FALSE(is_trapped(traps, SYS_faccessat, R_OK, true));
        EXPECT_FALSE(is_trapped(traps, SYS_read, 0, false));
    }
}

} // namespace
} // namespace belljar::watch
