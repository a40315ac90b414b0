#pragma once

#include "belljar/policy/policy.hpp"

// belljar.known: lines of TEST, a tab, PATH. In both fields \xNN stands for a byte.
// One line is the format mark. Version 0.2 wrote none, and named tests less exactly, so the entries
// above the mark, or all if it is missing, go by those former names.
namespace belljar::policy {

inline constexpr std::string_view known_file_name = "belljar.known";
inline constexpr std::size_t max_known_bytes = std::size_t{64} << 20;

/// How KnownWrite::test holds a name from above the mark, so that it equals none from below.
inline std::string as_former(const std::string& name) { return '\0' + name; }
inline bool is_former(std::string_view test) { return test.starts_with('\0'); }
/// The name as the file has it.
inline std::string plain_name(const std::string& test) {
    return test.substr(is_former(test) ? 1 : 0);
}

/// The entries in the order of the text. `file` is for messages. `lines` gets each one's number.
Result<std::vector<KnownWrite>> parse_known(std::string_view text, std::string_view file,
                                            std::vector<std::uint32_t>* lines = nullptr);

/// Sorted lines with none repeated, from which parse_known() gives back any test and any path that
/// is not empty.
std::string render_known(const std::vector<KnownWrite>& entries);

} // namespace belljar::policy
