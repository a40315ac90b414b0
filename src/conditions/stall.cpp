// The condition `stall`: every process of the command stops, again and again, while time goes on.
#include "belljar/conditions/background.hpp"

#include "belljar/sys/processes.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <csignal>
#include <random>
#include <set>

namespace belljar::conditions {
namespace {

constexpr const char* usual_length = "1s";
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

class Stalls : public Background {
public:
    Stalls(sys::Duration length, std::uint64_t seed) : length_(length), random_(seed) {}

    std::optional<std::string> missed(const sandbox::Outcome& /*run*/) const override {
        if (!happened_) {
            return "the command ended before the first stall";
        }
        return {};
    }

private:
    void start(pid_t root) override {
        spawn([this, root](const std::stop_token& end) {
            while (rest(end, next_gap())) {
                auto stopped = stop_beneath(root);
                happened_ |= !stopped.empty();
                rest(end, length_);
                resume(std::move(stopped));
            }
        });
    }

    sys::Duration next_gap() {
        return sys::Duration(shortest_gap_ms + random_() % (longest_gap_ms - shortest_gap_ms + 1));
    }

    sys::Duration length_;
    std::mt19937_64 random_;
    bool happened_ = false;
};

Applied apply_stall(sandbox::Request& request, const Variation& setting) {
    const auto length = single_value(setting, usual_length).and_then(sys::parse_duration);
    if (!length) {
        return failure(length);
    }
    return Background::attach(request, std::make_unique<Stalls>(*length, setting.seed));
}

} // namespace

constinit const Condition stall{
    .name = "stall",
    .cure = "wait for the event itself with a generous deadline, or give the test a fake clock",
    .vary = vary_seeds,
    .apply = apply_stall,
    .describe =
        [](const Variation& setting) {
            return fmt::format("every process paused for {} at a time",
                               single_value(setting, usual_length).value());
        },
    .momentary = true,
};

} // namespace belljar::conditions
