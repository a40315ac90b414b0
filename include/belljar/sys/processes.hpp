#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace belljar::sys {

struct Process {
    pid_t pid = 0;
    pid_t parent = 0;
    /// Clock ticks since boot. With `pid` it names one process for good.
    std::uint64_t started = 0;
    std::string name;
    bool stopped = false; ///< By a signal, or by a debugger.
};

/// Now, on the clock of Process::started.
std::uint64_t ticks_since_boot();

std::optional<Process> find_process(pid_t pid);

/// The value of one line of /proc/PID/status, such as "Tgid".
std::string process_status(pid_t pid, std::string_view field);

/// The process that a thread belongs to.
pid_t process_of(pid_t thread);

/// False if /proc is missing, or belongs to another pid namespace and so has other numbers.
bool proc_has_our_pids();

/// Every process beneath `root`, parents first.
std::vector<Process> descendants(pid_t root);

/// What a program on PATH prints. Nothing if it cannot be started, or fails.
std::optional<std::string> output_of(std::vector<std::string> command, char* const* environment);

/// The null-terminated array that exec takes. It points into `words`.
std::vector<char*> pointers_to(std::vector<std::string>& words);

} // namespace belljar::sys
