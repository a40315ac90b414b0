// The condition `disk`: writes and syncs are slow.
#include "belljar/conditions/preloaded.hpp"
#include "belljar/sys/duration.hpp"
#include "belljar/sys/text.hpp"

#include "preload/variables.h"

namespace belljar::conditions {
namespace {

Result<Variations> vary_disk(const Survey& survey) {
    return check_library(survey, "").map([&] {
        std::vector<std::string> delays{"25ms", "50ms", "100ms"};
        delays.resize(std::min(delays.size(), survey.count));
        return take_turns(survey, delays);
    });
}

Applied apply_disk(sandbox::Request& request, const Variation& setting) {
    const auto delay = single_value(setting, "25ms").and_then(sys::parse_duration);
    if (!delay) {
        return failure(delay);
    }
    return Preloaded::attach(request, fmt::format(KEY_SYNC "{}", delay->count()));
}

} // namespace

constinit const Condition disk{
    .name = "disk",
    .cure = "wait until the data is there, not for a length of time, and sync less often in tests",
    .vary = vary_disk,
    .apply = apply_disk,
    .describe =
        [](const Variation& setting) {
            return fmt::format("slow writes, and {} for each sync", setting.values.front());
        },
};

} // namespace belljar::conditions
