#pragma once

#include "belljar/sandbox/script.hpp"

// The keeper builds the sandbox around itself, starts the command, and outlives everything in it.
// It is process 1 of the pid namespace, or else a subreaper.
//
// It shares belljar's memory, which saves copying and tearing down an address space, and it goes on
// if belljar is killed. So its code must not allocate, lock, or call what sets errno.
namespace belljar::sandbox {

struct Message {
    enum Kind : int {
        // From the keeper.
        failed,       ///< At step `value`, with `error`. The command has not started.
        born,         ///< A foreground command's process is in its group, and awaits `proceed`.
        started,      ///< The seccomp listener comes with it, if there is one.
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
    /// The keeper runs those before `command_from` and from `keeper_from` on. Between the two, the
    /// command's process runs the rest.
    std::span<const Step> steps;
    std::size_t command_from = 0;
    std::size_t keeper_from = 0;

    int channel = -1;
    int child_signals = -1; ///< A signalfd for SIGCHLD, which the script opens.
    int listener = -1;      ///< Which the command's steps open, if any.
    bool is_init = false;
    int process_group = 0; ///< The command's at its start, as the keeper sees it.

    /// Paths to try in turn, ending in null. With none, the process exits in place of the command.
    const char* const* programs = nullptr;
    /// Has a free slot before it, for running a script that has no #! line.
    const char** arguments = nullptr;
    const char* const* environment = nullptr;
    void* command_stack = nullptr; ///< Its top.

    /// How the command's process tells the keeper that it did not get as far as exec.
    Message command_failure{Message::started};
};

/// The body of the keeper, for clone(2), which must be called with every signal blocked.
int keep(void* task);

/// Sends SIGKILL to each child of the calling process. Returns whether there was one to kill.
bool kill_children();

} // namespace belljar::sandbox
