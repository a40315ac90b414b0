#pragma once

#include "belljar/policy/policy.hpp"

// belljar.known: lines of TEST, a tab, PATH. In both fields \xNN stands for a byte.
namespace belljar::policy {

inline constexpr std::string_view known_file_name = "belljar.known";
inline constexpr std::size_t max_known_bytes = std::size_t{64} << 20;

/// The entries in the order of the text. `file` is for messages.
Result<std::vector<KnownWrite>> parse_known(std::string_view text, std::string_view file);

/// Sorted lines with none repeated, from which parse_known() gives back any test and any path that
/// is not empty.
std::string render_known(const std::vector<KnownWrite>& entries);

} // namespace belljar::policy
