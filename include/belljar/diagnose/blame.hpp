#pragma once

#include "belljar/diagnose/minimise.hpp"
#include "belljar/sys/text.hpp"

// The reasoning behind every finding. It knows suspects only as switches, which are all off in a
// clean run.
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

struct Blame {
    /// With `unconfirmed`, the trials were stopped, or the failure came back too seldom.
    enum class Kind { found, unconfirmed, passes_both_ways, fails_both_ways, flaky, too_many };

    Kind kind = Kind::unconfirmed;
    std::vector<Subset> causes; ///< Each flips the verdict by itself.
    bool more_causes = false;   ///< The other switches flip it as well, and were not searched.
    Subset flaky;               ///< The switches under which the command went both ways.
};

/// Whether the command fails with these switches on. No answer if no more trials may be run.
using Trial = std::function<std::optional<bool>(const Subset&)>;

/// Finds the switches that decide the verdict.
///
/// Every run that the search saves goes into confirmation, up to 20 in all for one switch among 128
/// and 12 more for each further one. A single run that disagrees makes the command flaky, so chance
/// must get all 20 right to have a given switch blamed.
///
/// Where a cause may act by chance, it is blamed only if 20 or more clean runs all pass, and if
/// chance would put every failure on its side less than once in 10,000 times.
Blame blame(const Search& search, const Trial& fails);

} // namespace belljar::diagnose
