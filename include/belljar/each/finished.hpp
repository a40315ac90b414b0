#pragma once

#include <string>
#include <vector>

namespace belljar::each {

enum class Verdict { passed, skipped, failed, ledger_write, timeout, error, cancelled };

/// As the report has it.
std::string_view name_of(Verdict verdict);

/// Whether the job ran to a bad end.
bool is_failure(Verdict verdict);

/// What became of a job.
struct Finished {
    Verdict verdict = Verdict::cancelled;
    double seconds = 0;
    std::string reason = "not run"; ///< A few words, unless it passed.
    std::string output;             ///< Raw stdout and stderr, kept only for a failure.
};

std::size_t count(const std::vector<Finished>& results, Verdict verdict);

/// Seconds to three places.
std::string format_seconds(double seconds);

} // namespace belljar::each
