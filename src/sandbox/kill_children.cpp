// This runs in the keeper, under the rules in keeper.hpp.

#include "belljar/sandbox/keeper.hpp"
#include "belljar/sys/raw_call.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/wait.h>

#include <charconv>
#include <csignal>

namespace belljar::sandbox {
namespace {

using sys::raw;

/// Only a child can be waited for. With these flags the call neither waits nor reaps.
bool is_child(int pid) {
    siginfo_t ignored;
    return raw(SYS_waitid, P_PID, pid, &ignored, WEXITED | WNOHANG | WNOWAIT | __WALL, nullptr) ==
           0;
}

} // namespace

bool kill_children() {
    const long proc = raw(SYS_openat, AT_FDCWD, "/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool killed = false;
    alignas(dirent64) std::array<char, 4096> buffer{};
    for (long size = 0; (size = raw(SYS_getdents64, proc, buffer.data(), buffer.size())) > 0;) {
        for (long at = 0; at < size;) {
            const auto* entry = reinterpret_cast<const dirent64*>(&buffer[at]);
            const std::string_view name = entry->d_name;
            int pid = 0;
            std::from_chars(name.begin(), name.end(), pid);
            if (pid > 0 && is_child(pid) && raw(SYS_kill, pid, SIGKILL) == 0) {
                killed = true;
            }
            at += entry->d_reclen;
        }
    }
    raw(SYS_close, proc);
    return killed;
}

} // namespace belljar::sandbox
