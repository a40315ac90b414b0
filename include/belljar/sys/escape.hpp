#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace belljar::sys {

/// The length of the well-formed UTF-8 character that starts `text`, or 0.
std::size_t utf8_length(std::string_view text);

/// `text` with each byte that is not UTF-8 spelled \xNN.
std::string valid_utf8(std::string_view text);

/// One line that is safe on a terminal: control characters and stray bytes are spelled \xNN.
std::string printable(std::string_view text);

/// One printable word that any POSIX shell reads back as `word`. With control characters or stray
/// bytes it is a call of printf, since dash lacks $'...'.
std::string shell_quote(std::string_view word);
std::string shell_join(const std::vector<std::string>& words);

} // namespace belljar::sys
