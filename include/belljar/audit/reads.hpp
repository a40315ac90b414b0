#pragma once

#include "belljar/report/report.hpp"
#include "belljar/sandbox/run.hpp"

#include <set>

namespace belljar::audit {

/// The states of a read, in the order in which they are listed.
namespace state {
inline constexpr const char* withheld = "withheld";
inline constexpr const char* passed = "passed";
inline constexpr const char* set = "set";
inline constexpr const char* unset = "unset";
} // namespace state

struct Reads {
    sandbox::Outcome outcome;
    report::Audit audit; ///< Each list is sorted, and `writes` is empty.
    /// The withheld variables that were read and that nothing excuses: what --check fails for.
    std::set<std::string> leaks;
    bool complete = true; ///< False if the log lost events.
};

/// Runs the request with the audit library loaded. With `all_names`, reads of variables that
/// neither the caller nor the sandbox has are listed too.
Result<Reads> watch_reads(sandbox::Request request, bool all_names);

} // namespace belljar::audit
