// The condition `stall`: every process of the command stops, again and again, while time goes on.
#include "belljar/conditions/condition.hpp"

#include "belljar/sys/duration.hpp"
#include "belljar/sys/processes.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <random>
#include <set>
#include <thread>

namespace belljar::conditions {
namespace {

constexpr std::uint64_t shortest_gap_ms = 50;
constexpr std::uint64_t longest_gap_ms = 200;

/// Parents go first, so that none sees a child stop. A process that the test itself has stopped is
/// left out, and so stays stopped afterwards.
std::vector<sys::Process> stop_beneath(pid_t root) {
    std::vector<sys::Process> stopped;
    std::set<pid_t> seen;
    // A process may fork between being listed and being stopped.
    for (std::size_t known = 0; true; known = seen.size()) {
        for (const sys::Process& process : sys::descendants(root)) {
            if (seen.insert(process.pid).second &&
                !sys::process_status(process.pid, "State").starts_with('T') &&
                ::kill(process.pid, SIGSTOP) == 0) {
                stopped.push_back(process);
            }
        }
        if (seen.size() == known || stopped.empty()) {
            return stopped;
        }
    }
}

void resume(std::vector<sys::Process> stopped) {
    std::ranges::reverse(stopped);
    for (const sys::Process& process : stopped) {
        const auto now = sys::find_process(process.pid);
        if (now && now->started == process.started) {
            ::kill(process.pid, SIGCONT);
        }
    }
}

class Stalls : public Effect {
public:
    Stalls(sys::Duration length, std::uint64_t seed) : length_(length), random_(seed) {}

    void start(pid_t root) {
        thread_ = std::jthread([this, root](const std::stop_token& end) {
            while (rest(end, next_gap())) {
                auto stopped = stop_beneath(root);
                happened_ |= !stopped.empty();
                rest(end, length_);
                resume(std::move(stopped));
            }
        });
    }

    void stop() { thread_ = {}; }

    std::optional<std::string> missed(const sandbox::Outcome& /*run*/) const override {
        if (!happened_) {
            return "the command ended before the first stall";
        }
        return {};
    }

private:
    sys::Duration next_gap() {
        return sys::Duration(shortest_gap_ms + random_() % (longest_gap_ms - shortest_gap_ms + 1));
    }

    /// Returns false as soon as the run has ended.
    static bool rest(const std::stop_token& end, sys::Duration duration) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any().wait_for(lock, end, duration, [] { return false; });
        return !end.stop_requested();
    }

    sys::Duration length_;
    std::mt19937_64 random_;
    bool happened_ = false;
    std::jthread thread_;
};

Applied apply(sandbox::Request& request, const Variation& setting) {
    const auto length = single_value(setting, "1s").and_then(sys::parse_duration);
    if (!length) {
        return failure(length);
    }
    auto stalls = std::make_unique<Stalls>(*length, setting.seed);
    accompany(
        request, [&all = *stalls](pid_t root) { all.start(root); },
        [&all = *stalls] { all.stop(); });
    return stalls;
}

} // namespace

constinit const Condition stall{
    .name = "stall",
    .cure = "wait for the event itself with a generous deadline, or give the test a fake clock",
    .vary = [](const Survey& survey) -> Result<Variations> { return take_turns(survey, {}); },
    .apply = apply,
    .describe =
        [](const Variation&) { return std::string("every process paused for 1s at a time"); },
    .momentary = true,
};

} // namespace belljar::conditions
