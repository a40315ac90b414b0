#pragma once

#include "belljar/plan/plan.hpp"
#include "belljar/sandbox/outcome.hpp"

#include <array>

namespace belljar::sandbox {

/// Everything that one sandbox needs. Verbs copy the one that the command line made, and vary it.
struct Request {
    const host::Caller* caller = nullptr;
    policy::Policy policy;
    plan::Options options;
    std::vector<std::string> command;
    std::optional<std::string> runner; ///< From --runner.

    std::array<int, 3> stdio{0, 1, 2}; ///< What the command gets as descriptors 0, 1 and 2.
    std::vector<int> keep_fds;         ///< Passed on under the same numbers.

    /// True: the command shares belljar's terminal and process group and gets its signals; only
    /// one such sandbox may run at a time. False: it has a session of its own.
    bool foreground = true;
    /// When this descriptor turns readable, the command is stopped. It is polled, never read.
    int cancel_fd = -1;
    /// Confine the command to this CPU.
    std::optional<int> cpu;
    mode_t umask = 022;
    /// The command runs under this user and group id, in a user namespace that maps them to the
    /// caller's. If the host refuses that, the run is an error.
    std::optional<uid_t> run_as;

    /// Names blocked writes for which no process in the sandbox has named a test.
    std::optional<std::string> test;
    watch::Observers observers;
    /// Called once the command runs. Every process of the sandbox is beneath `root`.
    std::function<void(pid_t root)> on_start;
    /// Called after `on_start`, once those processes are gone.
    std::function<void()> on_end;
};

/// Runs the command to its end, on the best backend that the request allows, and cleans up.
/// An error means that the command did not start. Several threads may call this at once.
Result<Outcome> run(const Request& request);

/// A sandbox that has been built, and taken down again.
struct Built {
    host::Features host; ///< What the host turned out to give.
    plan::Plan plan;
    Outcome outcome;
};

/// Builds the sandbox that run() would, starts nothing in it, and takes it down.
Result<Built> dry_run(Request request);

} // namespace belljar::sandbox
