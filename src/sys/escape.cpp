#include "belljar/sys/escape.hpp"

#include "belljar/sys/text.hpp"

#include <utf8.h>

#include <algorithm>

namespace belljar::sys {
namespace {

/// C0 and C1 controls, and the marks that reorder the text around them.
bool is_control(std::string_view character) {
    const auto from_to = [&](std::string_view first, std::string_view last) {
        return character >= first && character <= last;
    };
    return character < " " || from_to("\x7f", "\xc2\x9f") ||
           from_to("\xe2\x80\xa8", "\xe2\x80\xae") || from_to("\xe2\x81\xa6", "\xe2\x81\xa9");
}

/// GitHub Actions obeys a line of a log that starts with :: or holds ##[.
bool starts_command(std::string_view before, std::string_view rest) {
    return rest.starts_with("##[") || (rest.starts_with("::") && trim(before).empty());
}

std::string spell_out(std::string_view text, bool controls_too) {
    std::string result;
    result.reserve(text.size());
    while (!text.empty()) {
        const std::size_t length = utf8_length(text);
        if (length == 0 || (controls_too &&
                            (is_control(text.substr(0, length)) || starts_command(result, text)))) {
            result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
            text.remove_prefix(1);
        } else {
            result += text.substr(0, length);
            text.remove_prefix(length);
        }
    }
    return result;
}

bool needs_no_quotes(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           std::string_view("_-+=/.,:@%").find(c) != std::string_view::npos;
}

} // namespace

std::size_t utf8_length(std::string_view text) {
    for (std::size_t length = 1; length <= std::min<std::size_t>(text.size(), 4); ++length) {
        if (utf8::is_valid(text.begin(), text.begin() + length)) {
            return length;
        }
    }
    return 0;
}

std::string valid_utf8(std::string_view text) { return spell_out(text, false); }

std::string printable(std::string_view text) { return spell_out(text, true); }

std::string shell_quote(std::string_view word) {
    if (!word.empty() && std::all_of(word.begin(), word.end(), needs_no_quotes)) {
        return std::string(word);
    }
    const bool plain = printable(word) == word;
    // Command substitution drops newlines at the end. A shell starts with one as IFS's third
    // letter.
    std::string ending = plain ? "'" : "')\"";
    for (; word.ends_with('\n'); word.remove_suffix(1)) {
        ending += "\"${IFS#??}\"";
    }
    std::string quoted = plain ? "'" : "\"$(printf -- '";
    while (!word.empty()) {
        const std::string_view character = word.substr(0, std::max<size_t>(utf8_length(word), 1));
        word.remove_prefix(character.size());
        if (plain) {
            quoted += character == "'" ? "'\\''" : character;
        } else if (printable(character) == character &&
                   character.find_first_of("'\\%!") == std::string_view::npos) {
            quoted += character;
        } else {
            for (const unsigned char byte : character) {
                quoted += fmt::format("\\{:03o}", byte);
            }
        }
    }
    return quoted + ending;
}

std::string shell_join(const std::vector<std::string>& words) {
    std::vector<std::string> quoted(words.size());
    std::transform(words.begin(), words.end(), quoted.begin(), shell_quote);
    return join(quoted, " ");
}

} // namespace belljar::sys
