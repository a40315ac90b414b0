#include "belljar/watch/threads.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <array>

namespace belljar::watch {
namespace {

constexpr std::size_t most_ancestors = 4096;

bool is_interpreter(std::string_view program) {
    constexpr std::array<std::string_view, 10> names{"python", "pypy", "sh",   "bash", "dash",
                                                     "zsh",    "node", "ruby", "perl", "php"};
    const std::string_view stem = program.substr(0, program.find_first_of("0123456789"));
    return std::find(names.begin(), names.end(), stem) != names.end();
}

void name_program(Thread& thread, pid_t pid) {
    const auto words = sys::split(thread.command_line, '\0');
    thread.program = sys::base_name(words[0].substr(0, words[0].find(' ')));
    if (thread.program.empty()) {
        thread.program = sys::find_process(pid).value_or(sys::Process{}).name;
    }
    // Other arguments may hold secrets, so only a script that exists as a file is named.
    const auto script = std::find_if(words.begin() + 1, words.end(),
                                     [](std::string_view word) { return !word.starts_with('-'); });
    if (is_interpreter(thread.program) && script != words.end() && !script->empty()) {
        const std::string path =
            fmt::format("/proc/{}{}{}", pid, script->starts_with('/') ? "/root" : "/cwd/", *script);
        if (::access(path.c_str(), F_OK) == 0) {
            thread.script = sys::base_name(*script);
        }
    }
}

} // namespace

std::vector<sys::Process> lineage_of(pid_t thread, pid_t root) {
    std::vector<sys::Process> lineage;
    pid_t pid = sys::process_of(thread);
    if (const auto own = pid == thread ? std::nullopt : sys::find_process(thread)) {
        lineage.push_back({thread, pid, own->started});
    }
    while (pid > 0 && pid != root && lineage.size() < most_ancestors) {
        auto process = sys::find_process(pid);
        if (!process) {
            break;
        }
        pid = process->parent;
        lineage.push_back(std::move(*process));
    }
    return lineage;
}

std::shared_ptr<const Thread> Threads::find(pid_t pid) {
    // Too short a time for the kernel to give out a pid again.
    constexpr std::chrono::milliseconds memory{50};
    if (const auto now = sys::Clock::now(); now > forget_at_) {
        recent_.clear();
        forget_at_ = now + memory;
    }
    Thread thread{sys::read_file(fmt::format("/proc/{}/cmdline", pid)).value_or("")};
    std::shared_ptr<const Thread>& known = recent_[pid];
    if (known && known->command_line == thread.command_line) {
        return known;
    }
    name_program(thread, pid);
    thread.lineage = lineage_of(pid, keeper_);
    for (std::size_t size = thread.lineage.size(); size > 0 && !thread.test; --size) {
        thread.test = read_test(std::span(thread.lineage).first(size), project_);
        thread.runner_depth = size - 1;
    }
    known = std::make_shared<const Thread>(std::move(thread));
    return known;
}

} // namespace belljar::watch
