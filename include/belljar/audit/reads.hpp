#pragma once

#include "belljar/report/report.hpp"
#include "belljar/sandbox/run.hpp"

#include <set>

namespace belljar::audit {

struct Reads {
    /// Past this many reads and copies, a place that is listed already gets no further test.
    static constexpr std::size_t most_entries = 50'000;

    sandbox::Outcome outcome;
    report::Audit audit; ///< Each list is sorted, and `writes` is empty.
    /// The withheld variables that were read and that nothing excuses: what --check fails for.
    std::set<std::string> leaks;
    /// As `leaks`, for those that a script only mentions.
    std::set<std::string> mentioned_leaks;
    bool complete = true;        ///< False if the log lost events.
    bool all_tests = true;       ///< False if `most_entries` left some out.
    bool library_failed = false; ///< The first program should have loaded the library, and did not.
    bool saw_any_program = true; ///< False if every program was unobserved.
};

/// Runs the request with the audit library loaded. With `all_names`, reads of variables that
/// neither the caller nor the sandbox has are listed too.
Result<Reads> watch_reads(sandbox::Request request, bool all_names);

} // namespace belljar::audit
