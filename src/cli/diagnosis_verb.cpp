#include "belljar/cli/diagnosis_verb.hpp"

namespace belljar::cli {

std::vector<Option> DiagnosisVerb::options() {
    const auto take_budget = [this](const std::string& value) {
        return sys::parse_duration(value).map([this](sys::Duration budget) { budget_ = budget; });
    };
    return {
        {"--budget", "DURATION", "Stop after this long, and say what is known", take_budget},
        {"--in-place", "", "Let the writes that rules allow be real", turn_on(in_place_)},
    };
}

Result<> DiagnosisVerb::execute(Invocation& invocation) {
    auto result =
        investigate({.request = invocation.request,
                     .investigation = {.in_place = in_place_,
                                       .host_network = invocation.flags.network == "host"},
                     .budget = budget_,
                     .quiet = invocation.quiet,
                     .replay_flags = invocation.replay_flags},
                    invocation.report);
    invocation.die_by = sys::Interrupts::pending();
    return result;
}

} // namespace belljar::cli
