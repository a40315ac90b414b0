// The condition `cpu`: one core, shared with threads that spin.
#include "belljar/conditions/background.hpp"

#include "belljar/sys/text.hpp"

#include <sched.h>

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

class BusyThreads : public Background {
public:
    BusyThreads(int core, std::uint64_t count) : core_(core), count_(count) {}

    std::optional<std::string> missed(const sandbox::Outcome& /*run*/) const override {
        if (!pinned_) {
            return "this host does not let threads choose their core";
        }
        return {};
    }

private:
    void start(pid_t /*root*/) override {
        cpu_set_t only;
        CPU_ZERO(&only);
        CPU_SET(core_, &only);
        for (std::uint64_t made = 0; made < count_; ++made) {
            std::jthread& thread = spawn([](const std::stop_token& end) {
                while (!end.stop_requested()) {
                }
            });
            pinned_ &= ::pthread_setaffinity_np(thread.native_handle(), sizeof only, &only) == 0;
        }
    }

    int core_;
    std::uint64_t count_;
    bool pinned_ = true;
};

Applied apply_cpu(sandbox::Request& request, const Variation& setting) {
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
    request.cpu = *core;
    return Background::attach(request, std::make_unique<BusyThreads>(*core, *count));
}

} // namespace

constinit const Condition cpu{
    .name = "cpu",
    .cure = "wait for the event itself, not for a length of time, and assume no number of cores",
    .vary = vary_seeds,
    .apply = apply_cpu,
    .describe = [](const Variation&) { return std::string("one core, shared with busy threads"); },
};

} // namespace belljar::conditions
