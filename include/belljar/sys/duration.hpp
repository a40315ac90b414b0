#pragma once

#include "belljar/sys/result.hpp"

#include <chrono>

namespace belljar::sys {

using Duration = std::chrono::milliseconds;
using Clock = std::chrono::steady_clock;

/// "500ms", "1.5s", "10m", "1h30m"; a bare number is seconds. Zero is an error.
Result<Duration> parse_duration(std::string_view text);

/// The shortest text that parse_duration reads back.
std::string format_duration(Duration duration);

} // namespace belljar::sys
