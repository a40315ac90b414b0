// The condition `port`: binding a fixed port fails as if another program held it.
#include "belljar/conditions/condition.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <set>

namespace belljar::conditions {
namespace {

using Ports = std::set<std::uint16_t>;

/// A port that the kernel or a random generator chose may come up twice, but hardly this often.
constexpr int surveys = 3;
constexpr const char* unseen = "binds cannot be watched under --no-watch or on this host";

std::vector<std::string> as_values(const Ports& ports) {
    std::vector<std::string> values;
    values.reserve(ports.size());
    for (const std::uint16_t number : ports) {
        values.push_back(std::to_string(number));
    }
    return values;
}

/// Where the kernel takes a port from when it is asked for any.
std::pair<std::uint64_t, std::uint64_t> ephemeral_range() {
    const auto text = sys::read_file("/proc/sys/net/ipv4/ip_local_port_range").value_or("");
    const auto ends = sys::split(sys::trim(text), '\t');
    const auto end = [&](std::size_t index, std::uint64_t usual) {
        return ends.size() == 2 ? sys::parse_number(ends[index]).value_or(usual) : usual;
    };
    return {end(0, 32768), end(1, 60999)};
}

class BusyPorts : public Effect {
public:
    /// With no ports given, all outside the ephemeral range are taken.
    explicit BusyPorts(Ports ports) : ports_(std::move(ports)), spared_(ephemeral_range()) {}

    int bind(std::uint16_t number) {
        if (ports_.empty() ? number >= spared_.first && number <= spared_.second
                           : !ports_.contains(number)) {
            return 0;
        }
        refused_.insert(number);
        return EADDRINUSE;
    }

    std::optional<std::string> missed(const sandbox::Outcome& run) const override {
        if (refused_.empty()) {
            return run.observed ? "the command bound no port that was taken" : unseen;
        }
        return {};
    }

    std::vector<std::string> suspects(const Captured& /*run*/) const override {
        return as_values(refused_);
    }

private:
    Ports ports_;
    std::pair<std::uint64_t, std::uint64_t> spared_;
    Ports refused_;
};

Result<Ports> fixed_ports(const Survey& survey) {
    Ports always;
    for (int round = 0; round < surveys; ++round) {
        Ports again;
        sandbox::Request request = survey.request;
        request.observers.bind = [&](std::uint16_t number) {
            if (round == 0 || always.contains(number)) {
                again.insert(number);
            }
            return 0;
        };
        const auto run = survey.run(request, Output::discard);
        if (!run) {
            return failure(run);
        }
        if (!run->outcome.observed) {
            return fail(unseen);
        }
        if (again.empty()) {
            return fail("the command binds no fixed port");
        }
        always = std::move(again);
    }
    return always;
}

Result<Variations> vary_port(const Survey& survey) {
    if (survey.request.policy.network.value == policy::Network::private_) {
        return fail("the network is private, so no other program can hold a port");
    }
    const auto ports = fixed_ports(survey);
    if (!ports) {
        return failure(ports);
    }
    Variations variations = take_turns(survey, {});
    for (Variation& setting : variations.settings) {
        setting.values = as_values(*ports);
    }
    return variations;
}

Applied apply_port(sandbox::Request& request, const Variation& setting) {
    Ports ports;
    for (const std::string& value : setting.values) {
        const auto number = sys::parse_number(value);
        if (!number || *number == 0 || *number > UINT16_MAX) {
            return fail(fmt::format("'{}' is not a port from 1 to {}", value, UINT16_MAX));
        }
        ports.insert(*number);
    }
    auto taken = std::make_unique<BusyPorts>(std::move(ports));
    request.observers.bind = [&all = *taken](std::uint16_t number) { return all.bind(number); };
    return taken;
}

std::string describe_port(const Variation& setting) {
    const bool one = setting.values.size() == 1;
    return fmt::format("{}{} already in use", one ? "port " : "ports ",
                       sys::join(setting.values, ", "));
}

} // namespace

constinit const Condition port{
    .name = "port",
    .cure = "bind port 0 and pass on the port that the kernel chose, or use --network private",
    .vary = vary_port,
    .apply = apply_port,
    .describe = describe_port,
};

} // namespace belljar::conditions
