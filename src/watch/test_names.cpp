#include "belljar/watch/test_names.hpp"

#include "belljar/sys/text.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>

namespace belljar::watch {
namespace {

constexpr std::size_t most_unread = 8192;

} // namespace

void TestNames::forget_ended() {
    std::erase_if(labels_, [&](const auto& entry) {
        const auto& [pid, label] = entry;
        const auto process = sys::find_process(pid);
        const bool ended = !process || process->started != label.process_started;
        if (ended) {
            last_forgotten_ = std::max(last_forgotten_, label.periods.back().start);
        }
        return ended;
    });
    sweep_at_ = 2 * labels_.size() + 64;
}

TestNames::Moment TestNames::now() {
    if (!load_average_) {
        load_average_.reset(::open("/proc/loadavg", O_RDONLY | O_CLOEXEC));
    }
    std::array<char, 128> line{}; // It ends in the pid that the kernel gave out last.
    const ssize_t size = ::pread(load_average_.get(), line.data(), line.size() - 1, 0);
    const std::string_view text = size > 0 ? sys::trim(line.data()) : "";
    return {sys::ticks_since_boot(),
            sys::parse_number(text.substr(text.rfind(' ') + 1)).value_or(0)};
}

void TestNames::set(pid_t pid, Announcement said, bool shared) {
    pid = said.for_process ? sys::process_of(pid) : pid;
    if (labels_.size() > sweep_at_) {
        forget_ended();
    }
    Period next{now(), std::move(said.test), shared};
    if (const auto known = labels_.find(pid); known != labels_.end()) {
        // If no pid was given out, this is the same process, and nothing began in its last period.
        if (Period& last = known->second.periods.back();
            last.start.second == next.start.second && next.start.second != 0) {
            last = std::move(next);
            return;
        }
    }
    if (const auto process = sys::find_process(pid)) {
        Label& label = labels_[pid];
        if (label.process_started != process->started) {
            label = {process->started};
            if (const pid_t whole = sys::process_of(pid); whole != pid) {
                threaded_.insert(whole);
            }
        }
        label.periods.push_back(std::move(next));
    }
}

TestNames::Blame TestNames::blame(Label& label, std::span<const sys::Process> offspring) {
    const Period& present = label.periods.back();
    Blame found{&label, present.test, Blame::running_test, offspring.size()};
    for (std::size_t left = offspring.size(); left > 0; --left) {
        const sys::Process& each = offspring[left - 1];
        const auto after = std::ranges::lower_bound(label.periods, Moment{each.started, each.pid},
                                                    {}, &Period::start);
        // What is older than every period is the runtime's own, such as Node's threads for files.
        if (after == label.periods.begin()) {
            break;
        }
        const Period& birth = after[-1];
        if (birth.test.name == present.test.name) {
            found.begun_by = Blame::running_test;
            break;
        }
        // A shared server's threads serve every test, but a child of it may be one test's.
        if (birth.shared || (found.begun_by == Blame::shared_set_up && each.name.empty())) {
            found.begun_by = Blame::shared_set_up;
            continue;
        }
        // It may be a pool's worker, or a server, that acts for the running test.
        const auto either = [&](const std::string Test::*name) {
            return fmt::format("(a {} that {} left running{})",
                               each.name.empty() ? "thread" : "process", birth.test.*name,
                               present.shared ? "" : ", or else " + present.test.*name);
        };
        found.test = {.name = either(&Test::name),
                      .is_group = !present.shared,
                      .former = birth.test.former.empty() ? "" : either(&Test::former)};
        found.begun_by = Blame::earlier_test;
        break;
    }
    return found;
}

std::vector<TestNames::Blame> TestNames::responsible(const std::vector<sys::Process>& lineage) {
    std::vector<Blame> found;
    const auto add = [&](Label& label, std::size_t depth) {
        if (Blame blamed = blame(label, std::span(lineage).first(depth));
            !blamed.test.name.empty()) {
            found.push_back(std::move(blamed));
        }
    };
    const auto add_if_labelled = [&](const std::optional<sys::Process>& process,
                                     std::size_t depth) {
        const auto label = process ? labels_.find(process->pid) : labels_.end();
        if (label != labels_.end() && label->second.process_started == process->started) {
            add(label->second, depth);
        }
    };
    for (std::size_t depth = 0; depth < lineage.size(); ++depth) {
        const pid_t pid = lineage[depth].pid;
        if (depth > 0 && !lineage[depth - 1].name.empty() && threaded_.contains(pid)) {
            const pid_t thread = starter_of(lineage[depth - 1], pid);
            add_if_labelled(thread == pid ? std::nullopt : sys::find_process(thread), depth);
        }
        add_if_labelled(lineage[depth], depth);
    }
    if (!found.empty() || lineage.empty()) {
        return found;
    }
    // A daemon has lost its ancestors. It has a name if just one runner can have started it.
    forget_ended();
    const Moment born{lineage.back().started, lineage.back().pid};
    for (auto& [pid, label] : labels_) {
        if (label.periods.front().start < born) {
            add(label, lineage.size());
        }
    }
    return found.size() == 1 && last_forgotten_ < born ? found : std::vector<Blame>{};
}

std::optional<Test> TestNames::find(const Thread& thread) {
    auto blamed = responsible(thread.lineage);
    if (blamed.size() > 1 && blamed.back().test.yields) {
        blamed.pop_back();
    }
    const bool unhooked =
        blamed.empty() || (thread.test && thread.runner_depth > blamed.back().depth);
    return unhooked ? thread.test : blamed.back().test;
}

void TestNames::tell(const std::vector<sys::Process>& lineage, const std::string& line) {
    for (const auto& [label, test, begun_by, depth] : responsible(lineage)) {
        if (begun_by == Blame::earlier_test || label->unread.size() >= most_unread ||
            label->unread.find(line) != std::string::npos) {
            continue;
        }
        label->unread += line;
        if (begun_by == Blame::shared_set_up) {
            label->unread += "Shared set-up started the process or thread that wrote, so it may "
                             "not have acted for this test.\n";
        }
    }
}

pid_t TestNames::speaker_for(pid_t thread) const {
    return labels_.contains(thread) ? thread : sys::process_of(thread);
}

bool TestNames::has_unread(pid_t thread) const {
    const auto label = labels_.find(speaker_for(thread));
    return label != labels_.end() && !label->second.unread.empty();
}

std::string TestNames::take_unread(pid_t thread) {
    const auto label = labels_.find(speaker_for(thread));
    return label == labels_.end() ? "" : std::exchange(label->second.unread, "");
}

} // namespace belljar::watch
