#pragma once

#include "belljar/diagnose/minimise.hpp"
#include "belljar/diagnose/run_count.hpp"

// The reasoning behind every finding. It knows suspects only as switches, which are all off in a
// clean run, and all on in the caller's.
namespace belljar::diagnose {

/// The first two runs.
struct FirstRuns {
    bool clean_failed = false;
    bool caller_failed = false;
};

struct Cause {
    Subset switches;
    RunCount count; ///< With these on and no others.
};

struct Blame {
    enum class Kind {
        found,
        passes_both_ways,
        fails_both_ways,
        flaky,
        too_many,
        too_rare,
        stopped
    };

    Kind kind = Kind::stopped;
    /// Each flips the verdict by itself. If the search was stopped, they are not confirmed.
    std::vector<Cause> causes;
    bool more_causes = false; ///< The other switches flip it as well, and were not searched.
    RunCount clean;
    RunCount caller;
    RunCount flaky; ///< Of the one experiment that went both ways.
};

/// Finds the switches that decide the verdict. `fails` runs the command with some of them on.
///
/// Every run that the search saves goes into confirmation, up to 20 in all for one switch among 128
/// and 12 more for each further one. A single run that disagrees makes the command flaky, so chance
/// must get all 20 right to have a given switch blamed.
///
/// Where a cause may act by chance, it is blamed only if 20 or more clean runs all pass, and if
/// chance would put every failure on its side less than once in 10,000 times.
Blame blame(const Search& search, FirstRuns first, const Question& fails);

} // namespace belljar::diagnose
