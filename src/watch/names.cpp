#include "belljar/watch/names.hpp"

#include "belljar/policy/draft.hpp"
#include "belljar/sys/text.hpp"

#include <regex.h>

#include <algorithm>

namespace belljar::watch {
namespace {

/// std::regex would add the set-up of locales to every start.
class Regex {
public:
    explicit Regex(const char* pattern) { ::regcomp(&compiled_, pattern, REG_EXTENDED); }

    bool occurs_in(const std::string& text) const {
        return ::regexec(&compiled_, text.c_str(), 0, nullptr, 0) == 0;
    }

    /// `text` with each match put through `inside`, and what lies between through `outside`.
    template <class Inside, class Outside>
    std::string map(std::string_view text, const Inside& inside, const Outside& outside) const {
        std::string result;
        std::string rest(text);
        for (regmatch_t at{}; ::regexec(&compiled_, rest.c_str(), 1, &at, 0) == 0;) {
            result += outside(rest.substr(0, at.rm_so));
            result += inside(rest.substr(at.rm_so, at.rm_eo - at.rm_so), result);
            rest.erase(0, at.rm_eo);
        }
        return result + outside(rest);
    }

    std::string replace(std::string_view text, const char* by) const {
        return map(
            text, [&](auto&&...) { return by; }, std::identity());
    }

private:
    regex_t compiled_{};
};

// After its prefix, mkstemp draws six characters of either case, and Python eight small ones.
constexpr std::size_t short_draw = 6;
constexpr std::size_t long_draw = 8;

/// How much a word, which is a run of letters, digits and underscores, must show to count as
/// random.
enum class Doubt {
    all,  ///< Nothing is known of the file.
    some, ///< It was made as mkstemp makes one.
    none, ///< So it was, and no word looks random: the drawn part happens to read as a word.
};

/// Whether the end of a word reads as one, such as "sqlite", or as two, such as "out_file".
bool ends_readably(const std::string& word, std::size_t length) {
    static const Regex plain("^([A-Za-z][a-z]+|[A-Z]+|[a-z]{3,}_[a-z]{3,}|[0-9_]+)$");
    static const Regex unspeakable("[^aeiouyAEIOUY_0-9]{4}|[jqxz].*[jqxz]");
    const std::string end = word.substr(word.size() - std::min(length, word.size()));
    return plain.occurs_in(end) && !unspeakable.occurs_in(end);
}

/// Whether the word's last `length` characters follow a separator.
bool has_end_of(std::size_t length, const std::string& word, bool after_prefix) {
    return word.size() == length ? after_prefix
                                 : word.size() > length && word[word.size() - length - 1] == '_';
}

bool is_random(const std::string& word, bool after_prefix, Doubt doubt) {
    static const Regex jumbled("[0-9][a-zA-Z]|[a-z].*[A-Z]{2}|[A-Z]{2}.*[a-z]|[^aeiouy_0-9A-Z]{6}");
    static const Regex snake_case("^[a-z]+(_[a-z]+)+$");
    if (word.size() < short_draw) {
        return false;
    }
    if (doubt == Doubt::none) {
        return after_prefix || word.size() > long_draw;
    }
    if (has_end_of(short_draw, word, after_prefix) &&
        word.find('_', word.size() - short_draw) == sys::npos && !ends_readably(word, short_draw)) {
        return true;
    }
    const bool may_be_drawn = has_end_of(long_draw, word, after_prefix) ||
                              (doubt == Doubt::some && !snake_case.occurs_in(word));
    if (may_be_drawn && !ends_readably(word, long_draw)) {
        return true;
    }
    return (word.size() >= long_draw && jumbled.occurs_in(word)) ||
           (word.size() >= 3 + short_draw && word.starts_with("tmp"));
}

/// How much of a random word is sure to be its prefix.
std::size_t prefix_length(const std::string& word, bool after_prefix) {
    static const Regex has_capital("[A-Z]");
    static const Regex hexadecimal("^(0x)?[0-9a-fA-F]+$");
    constexpr std::size_t short_prefix = 3;
    if (word.starts_with("tmp") && word.size() > long_draw) {
        return short_prefix;
    }
    const std::size_t draw = has_capital.occurs_in(word) ? short_draw : long_draw;
    const std::size_t most = word.size() - std::min(draw, word.size());
    if (has_end_of(draw, word, after_prefix)) {
        return most;
    }
    const std::size_t letters = word.find_first_not_of("abcdefghijklmnopqrstuvwxyz");
    if (letters < most && word[letters] == '_') {
        return letters + 1;
    }
    const bool all_drawn = after_prefix || hexadecimal.occurs_in(word) || word.size() > 16;
    return all_drawn ? 0 : std::min({letters, most, short_prefix});
}

/// The name, escaped, with a star for each random part.
std::string without_random_parts(std::string_view name, Doubt doubt) {
    static const Regex uuid("[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}");
    static const Regex words("[0-9A-Za-z_]+");
    const auto starred = [&](const std::string& word, const std::string& before) {
        const bool after_prefix = before.size() > 1;
        return is_random(word, after_prefix, doubt)
                   ? word.substr(0, prefix_length(word, after_prefix)) + '*'
                   : word;
    };
    return uuid.map(
        name, [](auto&&...) { return "*"; },
        [&](std::string_view part) { return words.map(part, starred, policy::escape_glob); });
}

} // namespace

bool looks_random(std::string_view name, bool drawn) {
    static const Regex long_number("[0-9]{4}");
    return long_number.occurs_in(std::string(name)) ||
           without_random_parts(name, drawn ? Doubt::some : Doubt::all) !=
               policy::escape_glob(name);
}

bool could_be_drawn(std::string_view name) {
    static const Regex draw("[0-9A-Za-z_]{6}");
    return draw.occurs_in(std::string(name));
}

bool has_date(std::string_view name) {
    static const Regex date("20[0-9]{2}([-_.][01][0-9]|[01][0-9][0-3][0-9])|^20[0-9]{2}$");
    return date.occurs_in(std::string(name));
}

std::string glob_of_name(std::string_view name, bool drawn) {
    // The parts of a date or a time are one number. The digit of an extension is none.
    static const Regex numbers(R"(\.(sqlite|mp|bz|py|h)[0-9]\>|[0-9]+([-.:_T][0-9]+)*)");
    static const Regex stars(R"(\*+)");
    const Doubt doubt = !drawn ? Doubt::all : looks_random(name, true) ? Doubt::some : Doubt::none;
    const auto wildcard = [](const std::string& match, const std::string&) {
        return match.starts_with('.') ? match : "[0-9]*";
    };
    const std::string glob = stars.replace(
        numbers.map(without_random_parts(name, doubt), wildcard, std::identity()), "*");
    // These two would stand for all that is in the directory, or all that is hidden there.
    const std::size_t dot = glob.starts_with('.') ? 1 : 0;
    return glob.substr(dot) == "*" ? glob.substr(0, dot) + std::string(name.size() - dot, '?')
                                   : glob;
}

} // namespace belljar::watch
