#include "belljar/host/privileges.hpp"

#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

namespace belljar::host {

Capabilities capabilities() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    Capabilities sets{};
    ::syscall(SYS_capget, &header, sets.data());
    return sets;
}

bool has_capability(int capability) {
    return (capabilities().at(CAP_TO_INDEX(capability)).effective & CAP_TO_MASK(capability)) != 0;
}

bool has_kernel(const char* version) {
    utsname kernel{};
    ::uname(&kernel);
    return ::strverscmp(kernel.release, version) >= 0;
}

Result<int> landlock_abi() {
    // The answer must fit in an exit status: a version, or this much plus an errno.
    constexpr int failed = 100;
    const auto ask = [] {
        const long version =
            ::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
        return version > 0 ? static_cast<int>(version) : failed + errno;
    };
    int answer = 0;
    // A filter around belljar, such as systemd's, may kill whoever asks.
    if (::prctl(PR_GET_SECCOMP) == 0) {
        answer = ask();
    } else if (const pid_t child = ::fork(); child == 0) {
        ::prctl(PR_SET_DUMPABLE, 0);
        ::_exit(ask());
    } else if (int status = 0; child < 0 || TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)) < 0) {
        return fail_errno("cannot ask for Landlock's version");
    } else if (WIFSIGNALED(status)) {
        return fail("a system call filter around belljar answers Landlock's calls with SIGSYS");
    } else {
        answer = WEXITSTATUS(status);
    }
    if (answer == failed + ENOSYS || answer == failed + EOPNOTSUPP) {
        return fail("this kernel has no Landlock, or it is turned off");
    }
    return answer < failed ? Result<int>(answer)
                           : fail_errno("cannot ask for Landlock's version", answer - failed);
}

} // namespace belljar::host
