// The condition `cpu`: one core, shared with threads that spin.
#include "belljar/conditions/condition.hpp"

#include "belljar/sys/text.hpp"

#include <sched.h>

#include <thread>

namespace belljar::conditions {
namespace {

constexpr std::uint64_t most_threads = 64;

Result<int> choose_cpu(std::uint64_t seed) {
    cpu_set_t allowed;
    if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
        return fail_errno("cannot tell which CPUs may be used");
    }
    std::vector<int> cpus;
    for (int number = 0; number < CPU_SETSIZE; ++number) {
        if (CPU_ISSET(number, &allowed)) {
            cpus.push_back(number);
        }
    }
    return cpus[seed % cpus.size()];
}

class BusyThreads : public Effect {
public:
    void start(int core, std::uint64_t count) {
        cpu_set_t only;
        CPU_ZERO(&only);
        CPU_SET(core, &only);
        while (threads_.size() < count) {
            threads_.emplace_back([](const std::stop_token& stop) {
                while (!stop.stop_requested()) {
                }
            });
            pinned_ &=
                ::pthread_setaffinity_np(threads_.back().native_handle(), sizeof only, &only) == 0;
        }
    }

    void stop() {
        for (std::jthread& thread : threads_) {
            thread.request_stop();
        }
        threads_.clear();
    }

    std::optional<std::string> missed(const sandbox::Outcome& /*run*/) const override {
        if (!pinned_) {
            return "this host does not let threads choose their core";
        }
        return {};
    }

private:
    std::vector<std::jthread> threads_;
    bool pinned_ = true;
};

Applied apply(sandbox::Request& request, const Variation& setting) {
    const auto value = single_value(setting, "3");
    if (!value) {
        return failure(value);
    }
    const auto count = sys::parse_number(*value);
    if (!count || *count > most_threads) {
        return fail(
            fmt::format("'{}' is not a number of busy threads from 0 to {}", *value, most_threads));
    }
    const auto core = choose_cpu(setting.seed);
    if (!core) {
        return failure(core);
    }
    auto threads = std::make_unique<BusyThreads>();
    request.cpu = *core;
    accompany(
        request, [&all = *threads, on = *core, many = *count](pid_t) { all.start(on, many); },
        [&all = *threads] { all.stop(); });
    return threads;
}

} // namespace

constinit const Condition cpu{
    .name = "cpu",
    .cure = "wait for the event itself, not for a length of time, and assume no number of cores",
    .vary = [](const Survey& survey) -> Result<Variations> { return take_turns(survey, {}); },
    .apply = apply,
    .describe = [](const Variation&) { return std::string("one core, shared with busy threads"); },
};

} // namespace belljar::conditions
