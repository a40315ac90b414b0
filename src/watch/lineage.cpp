#include "belljar/watch/lineage.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <array>

namespace belljar::watch {
namespace {

constexpr std::size_t most_unread = 8192;
constexpr std::size_t most_ancestors = 4096;

bool is_interpreter(std::string_view program) {
    constexpr std::array<std::string_view, 10> names{"python", "pypy", "sh",   "bash", "dash",
                                                     "zsh",    "node", "ruby", "perl", "php"};
    const std::string_view stem = program.substr(0, program.find_first_of("0123456789"));
    return std::find(names.begin(), names.end(), stem) != names.end();
}

} // namespace

std::vector<sys::Process> lineage_of(pid_t thread, pid_t root) {
    std::vector<sys::Process> lineage;
    for (pid_t pid = sys::process_of(thread);
         pid > 0 && pid != root && lineage.size() < most_ancestors;) {
        auto process = sys::find_process(pid);
        if (!process) {
            break;
        }
        pid = process->parent;
        lineage.push_back(std::move(*process));
    }
    return lineage;
}

void name_program(Attempt& attempt, pid_t pid) {
    const std::string line = sys::read_file(fmt::format("/proc/{}/cmdline", pid)).value_or("");
    const auto words = sys::split(line, '\0');
    attempt.program = sys::base_name(words[0].substr(0, words[0].find(' ')));
    if (attempt.program.empty()) {
        attempt.program = sys::find_process(pid).value_or(sys::Process{}).name;
    }
    // Other arguments may hold secrets, so only a script that exists as a file is named.
    const auto script = std::find_if(words.begin() + 1, words.end(),
                                     [](std::string_view word) { return !word.starts_with('-'); });
    if (is_interpreter(attempt.program) && script != words.end() && !script->empty()) {
        const std::string path =
            fmt::format("/proc/{}{}{}", pid, script->starts_with('/') ? "/root" : "/cwd/", *script);
        if (::access(path.c_str(), F_OK) == 0) {
            attempt.script = sys::base_name(*script);
        }
    }
}

void TestNames::forget_the_dead() {
    std::erase_if(labels_, [](const auto& entry) {
        const auto process = sys::find_process(entry.first);
        return !process || process->started != entry.second.process_started;
    });
    sweep_at_ = 2 * labels_.size() + 64;
}

void TestNames::set(pid_t thread, std::string name) {
    if (labels_.size() > sweep_at_) {
        forget_the_dead();
    }
    if (const auto process = sys::find_process(sys::process_of(thread))) {
        Label& label = labels_[process->pid];
        if (label.process_started != process->started) {
            label = {process->started};
        }
        label.since = sys::ticks_since_boot();
        label.name = std::move(name);
    }
}

std::vector<TestNames::Label*> TestNames::responsible(const std::vector<sys::Process>& lineage) {
    std::vector<Label*> found;
    for (const sys::Process& process : lineage) {
        const auto label = labels_.find(process.pid);
        if (label != labels_.end() && label->second.process_started == process.started &&
            !label->second.name.empty()) {
            found.push_back(&label->second);
        }
    }
    if (!found.empty() || lineage.empty()) {
        return found;
    }
    // A daemon has lost its ancestors. It is a test's if it began during that test and no other.
    forget_the_dead();
    for (auto& [pid, label] : labels_) {
        if (!label.name.empty() && label.since <= lineage.back().started &&
            label.process_started < lineage.back().started) {
            found.push_back(&label);
        }
    }
    return found.size() == 1 ? found : std::vector<Label*>{};
}

std::optional<std::string> TestNames::find(const std::vector<sys::Process>& lineage) {
    const auto labels = responsible(lineage);
    return labels.empty() ? std::nullopt : std::optional(labels.back()->name);
}

void TestNames::tell(const std::vector<sys::Process>& lineage, const std::string& line) {
    for (Label* label : responsible(lineage)) {
        if (label->unread.size() < most_unread && label->unread.find(line) == std::string::npos) {
            label->unread += line;
        }
    }
}

bool TestNames::has_unread(pid_t thread) const {
    const auto label = labels_.find(sys::process_of(thread));
    return label != labels_.end() && !label->second.unread.empty();
}

std::string TestNames::take_unread(pid_t thread) {
    const auto label = labels_.find(sys::process_of(thread));
    return label == labels_.end() ? "" : std::exchange(label->second.unread, "");
}

} // namespace belljar::watch
