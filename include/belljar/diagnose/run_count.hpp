#pragma once

#include "belljar/sys/text.hpp"

namespace belljar::diagnose {

/// How the runs of one and the same experiment went.
struct RunCount {
    std::uint64_t runs = 0;
    std::uint64_t failures = 0;

    void add(bool failed) {
        ++runs;
        failures += failed ? 1 : 0;
    }
    bool mixed() const { return failures > 0 && failures < runs; }
    std::string text() const {
        return fmt::format("failed {} of {}", failures, sys::counted(runs, "run"));
    }
};

/// How often a flaky experiment is run, so that its count means something.
inline constexpr std::uint64_t runs_to_count_flakiness = 10;

} // namespace belljar::diagnose
