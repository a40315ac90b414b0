#include "belljar/sandbox/child.hpp"

#include "belljar/sys/processes.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <mutex>
#include <set>

namespace belljar::sandbox {
namespace {

struct Registry {
    std::mutex lock;
    std::set<pid_t> children;
};

Registry& registry() {
    static Registry instance;
    return instance;
}

void reap(pid_t pid) {
    while (::waitpid(pid, nullptr, __WALL) < 0 && errno == EINTR) {
    }
}

} // namespace

tl::expected<Child, int> Child::spawn(const std::function<pid_t()>& start) {
    sigset_t all;
    sigset_t before;
    ::sigfillset(&all);
    const std::lock_guard guard(registry().lock);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    const pid_t pid = start();
    const int error = errno;
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (pid < 0) {
        return tl::unexpected<int>(error);
    }
    registry().children.insert(pid);
    return Child(pid);
}

void Child::kill() const {
    if (pid_ > 0) {
        ::kill(pid_, SIGKILL);
    }
}

void Child::wait() {
    if (pid_ > 0) {
        reap(pid_);
        const std::lock_guard guard(registry().lock);
        registry().children.erase(std::exchange(pid_, 0));
    }
}

void kill_strays(std::uint64_t since) {
    const std::lock_guard guard(registry().lock);
    for (bool found = true; std::exchange(found, false);) {
        for (const sys::Process& process : sys::descendants(::getpid())) {
            if (process.parent == ::getpid() && process.started >= since &&
                !registry().children.contains(process.pid) && ::kill(process.pid, SIGKILL) == 0) {
                reap(process.pid);
                found = true;
            }
        }
    }
}

} // namespace belljar::sandbox
