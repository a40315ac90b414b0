#include "belljar/sys/processes.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <sys/syscall.h>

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

} // namespace belljar::sys
