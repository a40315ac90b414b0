#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace belljar::conditions {

/// One way to apply one condition: what `--condition NAME=VALUE ... --seed N` says.
struct Variation {
    std::string name;
    std::vector<std::string> values;
    std::uint64_t seed = 0;
    bool without_defaults = false; ///< The condition `defaults` is applied as well.
};

/// The settings that are worth trying for one condition.
struct Variations {
    std::vector<Variation> settings;
    std::vector<std::string> gaps; ///< What they leave untried.
    /// Values to narrow a failure to, if the run itself cannot tell; see Effect::suspects.
    std::vector<std::string> suspects;
    std::string cure; ///< If not empty, it fits this command better than the condition's own.
};

} // namespace belljar::conditions
