#include "belljar/report/globs.hpp"

#include "belljar/plan/patterns.hpp"
#include "belljar/policy/draft.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <regex.h>
#include <unistd.h>

#include <algorithm>

namespace belljar::report {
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

/// Whether six or eight characters read as a word, such as "sqlite", or as two, such as "out_file".
bool is_readable(const std::string& text) {
    static const Regex word("^([A-Za-z][a-z]+|[A-Z]+|[a-z]{3,}_[a-z]{3,}|[0-9_]+)$");
    static const Regex unspeakable("[^aeiouyAEIOUY_0-9]{4}|[jqxz].*[jqxz]");
    return word.occurs_in(text) && !unspeakable.occurs_in(text);
}

/// How much of a word stands before its random part, if it has one. mkstemp draws six characters
/// of either case, and Python's tempfile eight small ones, after a prefix.
std::optional<std::size_t> fixed_head(const std::string& word, bool after_prefix) {
    static const Regex jumbled("[0-9][a-zA-Z]|[a-z].*[A-Z]{2}|[A-Z]{2}.*[a-z]|[^aeiouy_0-9A-Z]{6}");
    static const Regex hexadecimal("^(0x)?[0-9a-fA-F]+$");
    if (word.size() >= 9 && word.starts_with("tmp")) {
        return 3;
    }
    for (const std::size_t drawn : {8U, 6U}) {
        const std::size_t head = word.size() - drawn;
        if (word.size() >= drawn && (head == 0 ? after_prefix : word[head - 1] == '_') &&
            (drawn == 8 || word.find('_', head) == sys::npos) && !is_readable(word.substr(head))) {
            return head;
        }
    }
    if (word.size() < 8 || !jumbled.occurs_in(word)) {
        return std::nullopt;
    }
    const std::size_t letters = word.find_first_not_of("abcdefghijklmnopqrstuvwxyz");
    if (letters < word.size() - 8 && word[letters] == '_') {
        return letters + 1;
    }
    const bool all_drawn = hexadecimal.occurs_in(word) || word.size() > 16;
    return all_drawn ? 0 : std::min<std::size_t>({letters, word.size() - 8, 4});
}

/// `before` is the glob so far.
std::string glob_of_word(const std::string& word, const std::string& before) {
    static const Regex extension("^(sqlite|mp|bz|py|h)[0-9]$");
    static const Regex number("[0-9]([0-9_T]*[0-9])?");
    // After this prefix, even a drawn part that happens to read as a word.
    if ((before == "tmp-" || before == "tmp.") && word.size() >= 6 && word.size() % 2 == 0) {
        return "*";
    }
    if (const auto head = fixed_head(word, before.size() > 1)) {
        return word.substr(0, *head) + '*';
    }
    return extension.occurs_in(word) ? word : number.replace(word, "[0-9]*");
}

bool has_date(std::string_view name) {
    static const Regex date("20[0-9]{2}([-_.][01][0-9]|[01][0-9][0-3][0-9])|^20[0-9]{2}$");
    return date.occurs_in(std::string(name));
}

/// A policy gives some first characters a meaning, and takes others for slips.
const char* start_of_entry(std::string_view path) {
    const unsigned char first = path.empty() ? '.' : path.front();
    return std::isalnum(first) != 0 || path.find_first_of("./~_@") == 0 ? "" : "./";
}

std::string glob_of_path(std::string_view path, const std::string& project,
                         const std::string& home) {
    std::string real = path.starts_with('/') ? "/" : project;
    std::vector<std::string> parts;
    bool changes = false;
    for (const std::string_view name : sys::split(path, '/')) {
        real = parts.empty() && name == "~" ? home : fmt::format("{}/{}", real, name);
        changes = changes || ::access(real.c_str(), F_OK) != 0 || has_date(name);
        parts.push_back(changes ? glob_of_name(name) : policy::escape_glob(name));
    }
    return start_of_entry(path) + sys::join(parts, "/");
}

} // namespace

std::string glob_of_name(std::string_view name) {
    static const Regex uuid("[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}");
    static const Regex word("[0-9A-Za-z_]+");
    static const Regex numbers(R"(\[0-9]\*([-.:]\[0-9]\*)+)"); // The parts of a date or a time.
    static const Regex stars(R"(\*+)");
    std::string glob = uuid.map(
        name, [](auto&&...) { return "*"; },
        [](std::string_view part) { return word.map(part, glob_of_word, policy::escape_glob); });
    glob = stars.replace(numbers.replace(glob, "[0-9]*"), "*");
    // A lone star would stand for all that is in the directory.
    return glob == "*" ? std::string(name.size(), '?') : glob;
}

std::string literal_entry(std::string_view path) {
    return start_of_entry(path) + policy::escape_glob(path);
}

std::map<std::string, std::string> globs_for(const std::vector<std::string>& paths,
                                             const std::string& project, const std::string& home) {
    std::map<std::string, std::string> globs;
    std::map<std::string, std::size_t> uses;
    for (const std::string& path : paths) {
        if (!globs.contains(path)) {
            ++uses[globs[path] = glob_of_path(path, project, home)];
        }
    }
    // Of many random names a few look like words, or like words with a number.
    plan::PatternSet patterns;
    std::vector<std::string> common;
    for (const auto& [glob, count] : uses) {
        if (count > 1) {
            patterns.add("/", glob, common.size());
            common.push_back(glob);
        }
    }
    for (auto& [path, glob] : globs) {
        const std::string whole = sys::normal_path('/' + path);
        for (const auto& [id, length] : patterns.matches(whole)) {
            if (length == whole.size() && uses[common[id]] > uses[glob] &&
                ::access(sys::join_path(project, path).c_str(), F_OK) != 0) {
                glob = common[id];
            }
        }
    }
    return globs;
}

} // namespace belljar::report
