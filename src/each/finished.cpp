#include "belljar/each/finished.hpp"

#include "belljar/sys/text.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace belljar::each {

std::string_view name_of(Verdict verdict) {
    constexpr std::array names{"passed",  "skipped", "failed",   "ledger-write",
                               "timeout", "error",   "cancelled"};
    return names.at(static_cast<std::size_t>(verdict));
}

bool is_failure(Verdict verdict) {
    return verdict != Verdict::passed && verdict != Verdict::skipped &&
           verdict != Verdict::cancelled;
}

std::size_t count(const std::vector<Finished>& results, Verdict verdict) {
    return static_cast<std::size_t>(std::ranges::count(results, verdict, &Finished::verdict));
}

std::string format_seconds(double seconds) {
    const long long thousandths = std::llround(seconds * 1000);
    return fmt::format("{}.{}", thousandths / 1000,
                       fmt::format("{}", 1000 + thousandths % 1000).substr(1));
}

} // namespace belljar::each
