#include "belljar/policy/entries.hpp"

#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <span>
#include <utility>

namespace belljar::policy {
namespace {

using Complaint = std::optional<std::string>;

constexpr std::string_view spaces[] = {" ",      "\t",     "\r",     "\n",     "\u00A0",
                                       "\u2009", "\u200B", "\u202F", "\u3000", "\uFEFF"};
constexpr std::string_view quotes[] = {"\"",     "'",      "`",      "\u2018", "\u2019",
                                       "\u201C", "\u201D", "\u201E", "\u00AB"};
constexpr std::string_view placeholders[] = {"tmp", "state", "project", "home", "cache"};

std::size_t leading(std::string_view text, std::span<const std::string_view> marks) {
    for (const auto mark : marks) {
        if (text.starts_with(mark)) {
            return mark.size();
        }
    }
    return 0;
}

bool holds(std::string_view text, std::span<const std::string_view> marks) {
    return std::ranges::any_of(marks, [text](auto mark) { return text.find(mark) != sys::npos; });
}

bool is_control(char byte) { return static_cast<unsigned char>(byte) < 0x20 || byte == 0x7F; }
bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
bool is_upper(char byte) { return byte >= 'A' && byte <= 'Z'; }
bool is_word(char byte) {
    return is_upper(byte) || (byte >= 'a' && byte <= 'z') || is_digit(byte) || byte == '_';
}

/// The letters, digits and underscores that start `text`.
std::string_view first_word(std::string_view text) {
    return {text.begin(), std::ranges::find_if_not(text, is_word)};
}

Complaint several_names(std::string_view name) {
    if (!holds(name, spaces) && name.find_first_of(",;") == sys::npos) {
        return std::nullopt;
    }
    std::vector<std::string> parts;
    std::string part;
    for (std::size_t at = 0; at <= name.size() && parts.size() < 8;) {
        const std::size_t space = leading_space(name.substr(at));
        if (at < name.size() && space == 0 && name[at] != ',' && name[at] != ';') {
            part += name[at];
        } else if (!part.empty()) {
            parts.push_back(cited(std::exchange(part, {})));
        }
        at += std::max<std::size_t>(space, 1);
    }
    return fmt::format("{} is not one name. Give each name separately{}{}", cited(name),
                       parts.empty() ? "." : ": ", sys::join(parts, ", "));
}

Complaint name_slip(std::string_view name, Wildcards wildcards) {
    if (name.empty()) {
        return "a variable's name is empty.";
    }
    if (first_word(name) == name) {
        return std::nullopt;
    }
    if (const auto equals = name.find('='); equals != sys::npos) {
        // What follows may be a secret.
        return fmt::format("{} is not a name. Give the name alone; values go in env.set or --set.",
                           cited(fmt::format("{}=...", name.substr(0, equals))));
    }
    if (auto complaint = several_names(name)) {
        return complaint;
    }
    if (name.starts_with('$')) {
        return fmt::format("{} is not a name. Write it without the $.", cited(name));
    }
    if (holds(name, quotes) || std::ranges::any_of(name, is_control)) {
        return fmt::format("{} holds a quote or a control character. Remove it.", cited(name));
    }
    if (wildcards == Wildcards::no && name.find_first_of("*?") != sys::npos) {
        return fmt::format("{} is a pattern. Give each variable's exact name here.", cited(name));
    }
    return std::nullopt;
}

Complaint variable_slip(std::string_view path) {
    for (auto at = path.find('$'); at != sys::npos; at = path.find('$', at + 1)) {
        const std::string_view rest = path.substr(at + 1);
        const bool braced = rest.starts_with('{');
        const std::string_view name = first_word(rest.substr(braced ? 1 : 0));
        const bool named = !name.empty() && !is_digit(name.front());
        if (braced && (!named || !rest.substr(name.size() + 1).starts_with('}'))) {
            return "has a malformed variable. Write ${NAME}; there are no defaults or operators.";
        }
        if (!braced && named) {
            return fmt::format("needs braces: write ${{{}}}, or [$] for a dollar sign.", name);
        }
    }
    return std::nullopt;
}

/// Whether taking one letter out of `longer` gives `shorter`.
bool one_letter_more(std::string_view longer, std::string_view shorter) {
    const auto [extra, rest] = std::ranges::mismatch(longer, shorter);
    return longer.size() == shorter.size() + 1 && std::equal(rest, shorter.end(), extra + 1);
}

/// The placeholder that `word` is, or is meant to be. This is stricter than sys::closest, since
/// {host}, {time} and {stage} belong to other programs' templates.
std::optional<std::string_view> intended_placeholder(std::string_view word) {
    std::string stem(word.substr(0, 32));
    for (char& letter : stem) {
        letter = is_upper(letter) ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
    for (const std::string_view suffix : {"dir", "root", "_"}) {
        stem.erase(stem.size() - (stem.ends_with(suffix) ? suffix.size() : 0));
    }
    for (const auto placeholder : placeholders) {
        if (stem == placeholder || one_letter_more(stem, placeholder) ||
            one_letter_more(placeholder, stem)) {
            return placeholder;
        }
    }
    return std::nullopt;
}

Complaint brace_slip(std::string_view path) {
    for (auto open = path.find('{'); open != sys::npos; open = path.find('{', open + 1)) {
        const auto close = path.find('}', open);
        if (close == sys::npos || (open > 0 && path[open - 1] == '$')) {
            continue;
        }
        const std::string_view inside = path.substr(open + 1, close - open - 1);
        if (inside.find(',') != sys::npos) {
            return "uses {a,b}, which paths do not expand. Give each path separately.";
        }
        if ((open > 0 || inside != "cache") && intended_placeholder(inside)) {
            return "has a placeholder that paths do not take. A path is relative, or starts with "
                   "/, ~, {cache} or ${NAME}.";
        }
    }
    return std::nullopt;
}

Complaint path_slip(std::string_view path) {
    if (path.starts_with('~') && path.size() > 1 && path[1] != '/') {
        return "starts with ~ and a name, which is not expanded. Write ~/ or the full path.";
    }
    if (path.starts_with('!')) {
        return "starts with !, but a rule cannot make exceptions. List what it should cover.";
    }
    if (leading_quote(path) > 0) {
        return "has quotes inside its quotes. Remove the inner ones.";
    }
    if (path.find(", ") != sys::npos || path.find("; ") != sys::npos ||
        path.find("/ ") != sys::npos || path.find("/,") != sys::npos) {
        return "looks like several paths. Give each path separately.";
    }
    const auto backslash = path.find('\\');
    const bool separates =
        backslash != sys::npos && (backslash + 1 == path.size() || is_word(path[backslash + 1]));
    if (separates || std::ranges::any_of(path, is_control)) {
        return "holds a backslash or a control character. Separate directories with /.";
    }
    auto complaint = variable_slip(path);
    return complaint ? complaint : brace_slip(path);
}

} // namespace

std::size_t leading_space(std::string_view text) { return leading(text, spaces); }

std::size_t leading_quote(std::string_view text) { return leading(text, quotes); }

std::string_view without_stray_spaces(std::string_view text) {
    const auto is_visible = [](char byte) { return byte > ' ' && byte <= '~'; };
    if (text.empty() || (is_visible(text.front()) && is_visible(text.back()))) {
        return text;
    }
    for (std::size_t before = sys::npos; text.size() != before;) {
        before = text.size();
        text.remove_prefix(leading_space(text));
        for (const auto space : spaces) {
            text.remove_suffix(text.ends_with(space) ? space.size() : 0);
        }
    }
    return text;
}

std::string cited(std::string_view text) {
    constexpr std::size_t longest = 120;
    return fmt::format("\"{}{}", text.substr(0, longest), text.size() > longest ? "...\"" : "\"");
}

std::string suggest(std::string_view word, const std::vector<std::string_view>& choices) {
    constexpr std::size_t most = 20;
    const auto near = sys::closest(word.substr(0, 64), choices);
    std::string text = near ? fmt::format("Did you mean {}? ", cited(*near)) : "";
    text += "The choices are: ";
    for (std::size_t index = 0; index < std::min(choices.size(), most); ++index) {
        text += fmt::format("{}{}", index > 0 ? ", " : "", choices[index]);
    }
    return text + (choices.size() > most ? ", ..." : ".");
}

Result<std::size_t> pick(std::string_view what, std::string_view word,
                         const std::vector<std::string_view>& choices) {
    const auto found = std::ranges::find(choices, without_stray_spaces(word));
    if (found == choices.end()) {
        return fail(fmt::format("unknown {} {}.\n{}", what, cited(word), suggest(word, choices)));
    }
    return static_cast<std::size_t>(found - choices.begin());
}

Result<std::string> checked_name(std::string_view text, Wildcards wildcards) {
    const std::string_view name = without_stray_spaces(text);
    if (auto complaint = name_slip(name, wildcards)) {
        return fail(std::move(*complaint));
    }
    return std::string(name);
}

Result<std::string> checked_path(std::string_view text, const std::string& base) {
    const std::string_view path = without_stray_spaces(text);
    if (path.empty()) {
        return fail("a path is empty. Write \".\" for the directory itself.");
    }
    if (text.find('\0') != sys::npos) {
        return fail(fmt::format("{} holds a NUL character, which no path can.", cited(text)));
    }
    if (text.size() >= PATH_MAX) {
        return fail(fmt::format("{} is longer than a path can be.", cited(text)));
    }
    const auto complaint = path_slip(path);
    const bool doubtful = complaint || path.size() != text.size();
    if (doubtful && names_a_file(text, base)) {
        return std::string(text);
    }
    if (complaint) {
        return fail(fmt::format("{} {}", cited(path), *complaint));
    }
    return std::string(path);
}

bool names_a_file(std::string_view text, const std::string& base) {
    return text.find("${") == sys::npos && ::access(sys::join_path(base, text).c_str(), F_OK) == 0;
}

Result<> check_glob(std::string_view path) {
    for (std::string_view rest = path; !rest.empty();) {
        const std::string_view name = sys::next_component(rest);
        if (name != "**" && name.find("**") != sys::npos) {
            return fail(fmt::format("{} has ** inside a name. For any number of directories, write "
                                    "it alone, as in \"**/*.log\".",
                                    cited(path)));
        }
        const std::size_t open = name.rfind('[');
        if (open != sys::npos && name.find(']', open) == sys::npos) {
            return fail(fmt::format("{} has a [ that is not closed. Close it, or write [[] for a "
                                    "plain one.",
                                    cited(path)));
        }
    }
    return {};
}

Result<> check_value(std::string_view value) {
    if (value.find('\0') != sys::npos) {
        return fail("the value holds a NUL character, which no variable can.");
    }
    // Braces are common in values, so only a word that stands where a directory would is doubted.
    for (auto open = value.find('{'); open != sys::npos; open = value.find('{', open + 1)) {
        const std::string_view word = first_word(value.substr(open + 1));
        const std::string_view rest = value.substr(open + 1 + word.size());
        const bool directory = rest.starts_with("}/") || (open == 0 && rest == "}");
        const auto meant = directory && !word.empty() ? intended_placeholder(word) : std::nullopt;
        const bool dollar = open > 0 && value[open - 1] == '$';
        if (meant && (*meant != word || dollar)) {
            return fail(fmt::format("{}{}}} is not a placeholder. Did you mean {{{}}}?",
                                    dollar ? "${" : "{", word, *meant));
        }
    }
    return {};
}

} // namespace belljar::policy
