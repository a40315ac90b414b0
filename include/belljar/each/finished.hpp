#pragma once

#include "belljar/report/report.hpp"

namespace belljar::each {

using report::TestStatus;

/// Whether the job ran to a bad end.
bool is_failure(TestStatus status);

/// What became of a job.
struct Finished {
    TestStatus status = TestStatus::cancelled;
    double seconds = 0;
    std::string reason = "not run"; ///< A few words, unless it passed.
    std::string output;             ///< Raw stdout and stderr, kept only for a failure.
};

std::size_t count(const std::vector<Finished>& results, TestStatus status);

/// Seconds to three places.
std::string format_seconds(double seconds);

} // namespace belljar::each
