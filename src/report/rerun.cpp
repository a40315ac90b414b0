#include "belljar/report/rerun.hpp"

#include "belljar/sys/escape.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::report {
namespace {

bool is_variable_name(std::string_view name) {
    const auto fits = [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_'; };
    return !name.empty() && std::isdigit(static_cast<unsigned char>(name.front())) == 0 &&
           std::ranges::all_of(name, fits);
}

/// A switch such as 1 or true, a path, a place on earth, or what belljar itself sets.
bool is_harmless(std::string_view name, std::string_view value) {
    constexpr std::size_t longest_switch = 3;
    return value.size() <= longest_switch || value == "true" || value == "false" ||
           name.ends_with("PATH") || name == "TZ" || name == "LANG" || name.starts_with("LC_") ||
           name.starts_with("BELLJAR_") || ::access(std::string(value).c_str(), F_OK) == 0;
}

/// Quotes `text`, with a reference in place of each of the caller's values that is long enough not
/// to be there by chance.
std::string with_references(std::string_view text, const host::Caller& caller) {
    constexpr std::size_t shortest = 8;
    const host::Environment::value_type* longest = nullptr;
    for (const auto& variable : caller.environment) {
        const auto& [name, value] = variable;
        if (value.size() >= (longest != nullptr ? longest->second.size() + 1 : shortest) &&
            text.find(value) != sys::npos && is_variable_name(name) && !is_harmless(name, value)) {
            longest = &variable;
        }
    }
    if (longest == nullptr) {
        return text.empty() ? "" : sys::shell_quote(text);
    }
    const std::size_t start = text.find(longest->second);
    return fmt::format("{}\"${}\"{}", with_references(text.substr(0, start), caller),
                       longest->first,
                       with_references(text.substr(start + longest->second.size()), caller));
}

/// A shell's script, a condition, and the value of an option such as `-o addopts=-q` may only look
/// like one.
bool is_assignment(std::string_view before, std::string_view name) {
    const bool is_script = before.starts_with('-') && before.ends_with('c') && before.size() <= 4;
    const bool is_setting = before.starts_with('-') && before != "--set" && before != "--" &&
                            std::ranges::none_of(name, [](char c) { return c >= 'A' && c <= 'Z'; });
    return is_variable_name(name) && !is_script && !is_setting;
}

std::string word_without_values(std::string_view before, const std::string& word,
                                const host::Caller& caller) {
    const std::size_t equals = word.find('=');
    const std::string name = word.substr(0, equals);
    if (equals == sys::npos || !is_assignment(before, name)) {
        return word.empty() ? sys::shell_quote(word) : with_references(word, caller);
    }
    const std::string value = word.substr(equals + 1);
    if (is_harmless(name, value)) {
        return with_references(word, caller);
    }
    for (const auto& [source, its_value] : caller.environment) {
        if (its_value == value && is_variable_name(source)) {
            return fmt::format("{}=\"${}\"", name, source);
        }
    }
    return fmt::format("{0}=\"${{{0}?}}\"", name);
}

} // namespace

std::string without_values(const std::vector<std::string>& words, const host::Caller& caller) {
    std::vector<std::string> quoted;
    std::string_view before;
    for (const std::string& word : words) {
        quoted.push_back(word_without_values(before, word, caller));
        before = word;
    }
    return sys::join(quoted, " ");
}

} // namespace belljar::report
