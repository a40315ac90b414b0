#pragma once

#include "belljar/sys/result.hpp"

#include <chrono>
#include <vector>

// Days in UTC, for the condition `date`.
namespace belljar::conditions {

using Day = std::chrono::sys_days;

/// YYYY-MM-DD.
std::string format_day(Day day);

/// Reads YYYY-MM-DD, or a distance from `today` such as +30d or +2y.
Result<Day> parse_day(std::string_view text, Day today);

/// Days after `today` on which tests tend to break: years ahead, which finds whatever expires, the
/// end of a month of 31 days, the end of a year, a leap day, and days ahead.
std::vector<Day> awkward_days(Day today);

} // namespace belljar::conditions
