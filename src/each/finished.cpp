#include "belljar/each/finished.hpp"

#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::each {

bool is_failure(TestStatus status) {
    return status != TestStatus::passed && status != TestStatus::skipped &&
           status != TestStatus::cancelled;
}

std::size_t count(const std::vector<Finished>& results, TestStatus status) {
    return static_cast<std::size_t>(std::ranges::count(results, status, &Finished::status));
}

std::string format_seconds(double seconds) { return fmt::format("{:.3f}", seconds); }

} // namespace belljar::each
