#pragma once

#include "belljar/sys/fd.hpp"

#include <poll.h>

#include <functional>
#include <span>

namespace belljar::sandbox {

/// The duties of a process that inherits orphans: pid 1 of a namespace, or a subreaper.
/// SIGCHLD must be blocked.
class Reaper {
public:
    /// `on_change` gets the wait status each time that `child` stops, continues or ends.
    Reaper(pid_t child, std::function<void(int status)> on_change);

    /// Whether it could be set up.
    explicit operator bool() const { return static_cast<bool>(signals_); }

    /// Reaps until `child` has ended, or one of `others` has one of its events or hangs up.
    /// Returns whether the child is still there.
    bool wait(std::span<pollfd> others);

    /// Kills and reaps every descendant.
    void kill_all();

private:
    pid_t reap(int flags);

    pid_t child_;
    std::function<void(int)> on_change_;
    sys::Fd signals_;
};

} // namespace belljar::sandbox
