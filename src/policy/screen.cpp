// What is checked before toml++ sees a file.
#include "belljar/policy/document.hpp"

#include "belljar/policy/entries.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::policy {
namespace {

struct Fault {
    std::size_t offset;
    std::string message;
};

bool is_ascii(char byte) { return static_cast<unsigned char>(byte) < 0x80; }

std::optional<Fault> encoding_fault(std::string_view text) {
    const bool marked = text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF");
    if (marked || (text.size() >= 4 && (text[0] == 0) != (text[1] == 0))) {
        return Fault{0, "the file is saved as UTF-16 or UTF-32. Save it as UTF-8."};
    }
    for (std::size_t at = 0; at < text.size();) {
        const std::size_t length = is_ascii(text[at]) ? 1 : sys::utf8_length(text.substr(at));
        if (length == 0) {
            return Fault{at, "this line is not UTF-8. Save the file as UTF-8."};
        }
        if (text[at] == 0) {
            return Fault{at, "this line holds a NUL byte. A policy is text, saved as UTF-8."};
        }
        if (text[at] == '\r' && text.substr(at + 1, 1) != "\n") {
            return Fault{at, "a carriage return stands alone. Save with LF or CRLF line ends."};
        }
        at += length;
    }
    return std::nullopt;
}

/// The offset just past the string that opens at `at`, or where the parser will give up on it.
std::size_t end_of_string(std::string_view text, std::size_t at) {
    const char quote = text[at];
    const std::string_view triple = quote == '"' ? "\"\"\"" : "'''";
    const bool multiline = text.substr(at).starts_with(triple);
    for (at += multiline ? triple.size() : 1; at < text.size(); ++at) {
        if (text[at] == '\\' && quote == '"') {
            ++at;
        } else if (!multiline && (text[at] == quote || text[at] == '\n')) {
            return at + 1;
        } else if (multiline && text.substr(at).starts_with(triple)) {
            return std::min(text.find_first_not_of(quote, at), text.size());
        }
    }
    return text.size();
}

std::string stray_character(std::string_view rest) {
    if (leading_quote(rest) > 0) {
        return "typographic quotes are not TOML. Use straight ones: \"text\".";
    }
    if (leading_space(rest) > 0) {
        return "this line holds a non-breaking or invisible space. Use plain spaces.";
    }
    return fmt::format("{} stands outside quotes. Text goes in straight quotes: \"text\".",
                       rest.substr(0, sys::utf8_length(rest)));
}

/// Counts the punctuation outside strings and comments.
struct Shape {
    std::size_t depth = 0;
    std::size_t dots_in_key = 0;
    std::size_t dots = 0;

    void add(std::string_view rest) {
        switch (rest.front()) {
        case '[':
        case '{':
            ++depth;
            dots += rest.starts_with("[[") ? 1 : 0; // An array of tables costs as much as a dot.
            break;
        case ']':
        case '}': depth -= depth > 0 ? 1 : 0; break;
        case '.':
            ++dots_in_key;
            ++dots;
            break;
        case '=':
        case ',':
        case '\n': dots_in_key = 0; break;
        default: break;
        }
    }
};

std::optional<Fault> shape_fault(std::string_view text) {
    Shape shape;
    for (std::size_t at = 0; at < text.size();) {
        if (text[at] == '#') {
            at = text.find('\n', at);
            continue;
        }
        if (text[at] == '"' || text[at] == '\'') {
            at = end_of_string(text, at);
            continue;
        }
        if (!is_ascii(text[at])) {
            return Fault{at, stray_character(text.substr(at))};
        }
        shape.add(text.substr(at));
        if (shape.depth > max_nesting || shape.dots_in_key >= max_nesting) {
            return Fault{at,
                         fmt::format("nested too deeply; the limit is {} levels.", max_nesting)};
        }
        if (shape.dots > max_dotted_keys) {
            return Fault{at,
                         fmt::format("too many dotted keys; the limit is {}.", max_dotted_keys)};
        }
        ++at;
    }
    return std::nullopt;
}

} // namespace

Result<> check_encoding(std::string_view text, std::string_view file) {
    if (const auto fault = encoding_fault(text)) {
        const auto breaks = std::count(text.begin(), text.begin() + fault->offset, '\n');
        return fail_at(file, static_cast<std::size_t>(breaks) + 1, fault->message);
    }
    return {};
}

Result<> screen_text(std::string_view text, std::string_view file) {
    if (text.size() > max_policy_bytes) {
        return fail(fmt::format("{} is too large for a policy; the limit is {} MiB.", file,
                                max_policy_bytes >> 20));
    }
    auto fault = encoding_fault(text);
    if (!fault) {
        fault = shape_fault(text);
    }
    if (fault) {
        const auto breaks = std::count(text.begin(), text.begin() + fault->offset, '\n');
        return fail_at(file, static_cast<std::size_t>(breaks) + 1, fault->message);
    }
    return {};
}

} // namespace belljar::policy
