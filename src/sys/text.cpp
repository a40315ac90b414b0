#include "belljar/sys/text.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>

namespace belljar::sys {
namespace {

bool same_letter(char a, char b) {
    const auto fold = [](char c) {
        return c == '-' ? '_' : std::tolower(static_cast<unsigned char>(c));
    };
    return fold(a) == fold(b);
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 0; i < b.size(); ++i) {
            const std::size_t replace = diagonal + (same_letter(letter, b[i]) ? 0 : 1);
            diagonal = row[i + 1];
            row[i + 1] = std::min({replace, row[i] + 1, diagonal + 1});
        }
    }
    return row.back();
}

} // namespace

std::string counted(std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
        parts.push_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    parts.push_back(text);
    return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
    std::string text;
    for (const std::string& part : parts) {
        if (&part != parts.data()) {
            text += separator;
        }
        text += part;
    }
    return text;
}

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const std::size_t first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) {
        return {};
    }
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::optional<std::uint64_t> parse_number(std::string_view text) {
    std::uint64_t number = 0;
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data(), end, number);
    if (parsed.ec != std::errc{} || parsed.ptr != end) {
        return std::nullopt;
    }
    return number;
}

std::optional<std::string> closest(std::string_view word,
                                   const std::vector<std::string_view>& choices) {
    std::optional<std::string> best;
    std::size_t too_far = std::clamp<std::size_t>(word.size() / 2, 1, 3) + 1;
    for (const std::string_view choice : choices) {
        const std::size_t distance = edit_distance(word, choice);
        if (distance < too_far) {
            too_far = distance;
            best = choice;
        }
    }
    return best;
}

} // namespace belljar::sys
