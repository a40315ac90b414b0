#include "belljar/sandbox/reaper.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

namespace belljar::sandbox {
namespace {

/// Only a child can be waited for. With these flags the call neither waits nor reaps.
bool is_child(pid_t pid) {
    siginfo_t ignored;
    return ::waitid(P_PID, pid, &ignored, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

/// Returns whether there was one to kill.
bool kill_children() {
    // Only for pid 1 of a namespace does -1 mean its own descendants and no more.
    if (::getpid() == 1) {
        return ::kill(-1, SIGKILL) == 0;
    }
    bool killed = false;
    for (const std::string& name : sys::list_directory("/proc")) {
        const auto pid = static_cast<pid_t>(sys::parse_number(name).value_or(0));
        killed = (pid > 0 && is_child(pid) && ::kill(pid, SIGKILL) == 0) || killed;
    }
    return killed;
}

} // namespace

Reaper::Reaper(pid_t child, std::function<void(int)> on_change)
    : child_(child), on_change_(std::move(on_change)) {
    sigset_t set;
    ::sigemptyset(&set);
    ::sigaddset(&set, SIGCHLD);
    signals_.reset(::signalfd(-1, &set, SFD_CLOEXEC));
}

pid_t Reaper::reap(int flags) {
    int status = 0;
    const pid_t pid = ::waitpid(-1, &status, flags | __WALL);
    if (pid > 0 && pid == child_) {
        child_ = WIFSTOPPED(status) || WIFCONTINUED(status) ? child_ : 0;
        on_change_(status);
    }
    return pid;
}

bool Reaper::wait(std::span<pollfd> others) {
    std::vector<pollfd> waited{{signals_.get(), POLLIN, 0}};
    waited.insert(waited.end(), others.begin(), others.end());
    for (bool woken = false; child_ != 0 && !woken;) {
        if (::poll(waited.data(), waited.size(), -1) < 0 && errno != EINTR) {
            return false;
        }
        signalfd_siginfo ignored;
        if (waited[0].revents != 0 && ::read(signals_.get(), &ignored, sizeof ignored) > 0) {
            while (reap(WNOHANG | WUNTRACED | WCONTINUED) > 0) {
            }
        }
        std::ranges::copy(waited.begin() + 1, waited.end(), others.begin());
        woken = std::ranges::any_of(others, &pollfd::revents);
    }
    return child_ != 0;
}

/// The orphans of each process that dies become children of this one in their turn.
void Reaper::kill_all() {
    if (child_ > 0) {
        ::kill(child_, SIGKILL);
    }
    for (pid_t pid = 0; (pid = reap(child_ > 0 ? 0 : WNOHANG)) >= 0;) {
        if (pid == 0 && !(kill_children() && reap(0) > 0)) {
            return;
        }
    }
}

} // namespace belljar::sandbox
