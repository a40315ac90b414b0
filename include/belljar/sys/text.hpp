#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace belljar::sys {

inline constexpr std::size_t npos = std::string_view::npos;

/// "1 test", "2 tests".
std::string counted(std::uint64_t count, std::string_view noun);

/// The parts between separators, empty ones too. They point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string_view trim(std::string_view text);

/// A decimal number that fills the whole text.
std::optional<std::uint64_t> parse_number(std::string_view text);

/// The choice that `word` is most likely a slip for, if any is near.
std::optional<std::string> closest(std::string_view word,
                                   const std::vector<std::string_view>& choices);

} // namespace belljar::sys
