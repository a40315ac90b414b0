#pragma once

#include "belljar/sandbox/script.hpp"
#include "belljar/sys/gate.hpp"

// The keeper builds the sandbox around itself, starts the command, and outlives everything in it.
// It is process 1 of the pid namespace, or else a subreaper.
//
// It shares belljar's memory, which saves copying and tearing down an address space, and it goes on
// if belljar is killed. So its code must not allocate, lock, or call what sets errno.
namespace belljar::sandbox {

struct Message {
    enum Kind : int {
        // From the keeper, or from the command's process before exec.
        failed,   ///< At step `value`, with `error`. The command has not started.
        born,     ///< A foreground command's process is in its group, and awaits `proceed`.
        listener, ///< The seccomp listener comes with it.
        started,
        not_executed, ///< With `error`.
        stopped,      ///< The command, by the signal `value`.
        continued,
        ended, ///< With the wait status `value`. No process of the sandbox is left.
        // To the keeper. When belljar closes its end, the keeper kills everything.
        proceed,      ///< The user namespace has its maps, or the command may start.
        signal,       ///< Send the command the signal `value`.
        group_signal, ///< The same, but only if it has left the process group that got it.
    };

    Kind kind = failed;
    int value = 0;
    int error = 0;
};

struct KeeperTask {
    std::span<const Step> steps;
    /// Where each phase of the steps ends. The filter takes as long to load as the mounts to make,
    /// so the command's process prepares itself while the keeper builds.
    enum Phase { keeper_first, command_prepares, keeper_builds, command_enters, keeper_last };
    std::array<std::size_t, keeper_last + 1> ends{};

    int channel = -1;
    int child_signals = -1; ///< A signalfd for SIGCHLD, which the script opens.
    bool has_listener = false;
    bool is_init = false;
    int process_group = 0; ///< The command's at its start, as the keeper sees it.

    /// Paths to try in turn, ending in null. With none, the process exits in place of the command.
    const char* const* programs = nullptr;
    /// Has a free slot before it, for running a script that has no #! line.
    const char** arguments = nullptr;
    const char* const* environment = nullptr;
    void* command_stack = nullptr; ///< Its top.

    sys::Gate built;
    sys::Gate executed; ///< Or the command's process has died.
    /// How the command's process tells the keeper that it did not get as far as exec.
    Message command_failure{Message::started};
};

/// The body of the keeper, for clone(2), which must be called with every signal blocked.
int keep(void* task);

/// Sends SIGKILL to each child of the calling process. Returns whether there was one to kill.
bool kill_children();

} // namespace belljar::sandbox
