#include "belljar/sys/processes.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <ctime>
#include <map>

namespace belljar::sys {

std::uint64_t ticks_since_boot() {
    constexpr std::uint64_t nanoseconds = 1'000'000'000;
    timespec now{};
    ::clock_gettime(CLOCK_BOOTTIME, &now);
    const auto rate = static_cast<std::uint64_t>(::sysconf(_SC_CLK_TCK));
    return now.tv_sec * rate + now.tv_nsec * rate / nanoseconds;
}

std::optional<Process> find_process(pid_t pid) {
    // Positions after the name, which is in parentheses and may hold anything.
    constexpr std::size_t state_field = 1;
    constexpr std::size_t parent_field = 2;
    constexpr std::size_t started_field = 20;

    const std::string stat = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
    const std::size_t open = stat.find('(');
    const std::size_t close = stat.rfind(')');
    if (open == std::string::npos || close == std::string::npos) {
        return std::nullopt;
    }
    const auto fields = split(std::string_view(stat).substr(close), ' ');
    if (fields.size() <= started_field) {
        return std::nullopt;
    }
    return Process{pid, static_cast<pid_t>(parse_number(fields[parent_field]).value_or(0)),
                   parse_number(fields[started_field]).value_or(0),
                   stat.substr(open + 1, close - open - 1),
                   fields[state_field] == "T" || fields[state_field] == "t"};
}

std::string process_status(pid_t pid, std::string_view field) {
    const std::string status = read_file(fmt::format("/proc/{}/status", pid)).value_or("");
    const std::string label = fmt::format("\n{}:", field);
    const std::size_t found = status.find(label);
    if (found == std::string::npos) {
        return {};
    }
    const std::string_view rest = std::string_view(status).substr(found + label.size());
    return std::string(trim(rest.substr(0, rest.find('\n'))));
}

pid_t process_of(pid_t thread) {
    // Succeeds, or is refused, only for a main thread; and that is the usual case.
    if (::syscall(SYS_tgkill, thread, thread, 0) == 0 || errno == EPERM) {
        return thread;
    }
    return static_cast<pid_t>(sys::parse_number(sys::process_status(thread, "Tgid")).value_or(0));
}

bool proc_has_our_pids() { return read_link("/proc/self") == std::to_string(::getpid()); }

std::vector<Process> descendants(pid_t root) {
    if (!proc_has_our_pids()) {
        return {};
    }
    std::multimap<pid_t, Process> by_parent;
    for (const std::string& name : list_directory("/proc")) {
        if (const auto pid = parse_number(name)) {
            if (auto process = find_process(static_cast<pid_t>(*pid))) {
                by_parent.emplace(process->parent, *process);
            }
        }
    }
    std::vector<Process> found;
    const auto take_children = [&](pid_t parent) {
        while (auto child = by_parent.extract(parent)) {
            found.push_back(std::move(child.mapped()));
        }
    };
    take_children(root);
    for (std::size_t done = 0; done < found.size();) {
        take_children(found[done++].pid);
    }
    return found;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
    std::vector<char*> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
    return pointers;
}

std::optional<std::string> output_of(std::vector<std::string> command, char* const* environment) {
    const auto output = memory_file("output");
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    pid_t pid = 0;
    int status = -1;
    if (output && ::posix_spawn_file_actions_adddup2(&actions, output->get(), STDOUT_FILENO) == 0 &&
        ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) ==
            0 &&
        ::posix_spawnp(&pid, command[0].c_str(), &actions, nullptr, pointers_to(command).data(),
                       environment) == 0) {
        TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0));
    }
    ::posix_spawn_file_actions_destroy(&actions);
    if (status != 0) {
        return std::nullopt;
    }
    ::lseek(output->get(), 0, SEEK_SET);
    return read_all(output->get()).value_or("");
}

} // namespace belljar::sys
