#include "belljar/audit/scratch_globs.hpp"

#include "belljar/plan/patterns.hpp"
#include "belljar/policy/draft.hpp"
#include "belljar/sys/path.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <map>

namespace belljar::audit {
namespace {

constexpr const char* digits = "0123456789";
constexpr const char* number_letters = "0123456789.:-_T"; // Those of dates and times too.

bool is_word_letter(unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; }

bool is_hex_digit(unsigned char letter) { return std::isxdigit(letter) != 0; }

/// "out.[0-9]*.txt" for "out.42.txt" and for "out.2027-01-05.txt".
std::string with_any_numbers(std::string_view name) {
    std::string glob;
    for (std::size_t start = 0; (start = name.find_first_of(digits)) != std::string_view::npos;) {
        const std::size_t end = name.find_first_not_of(number_letters, start);
        glob += policy::escape_glob(name.substr(0, start)) + "[0-9]*";
        name.remove_prefix(name.substr(0, end).find_last_of(digits) + 1);
    }
    return glob + policy::escape_glob(name);
}

std::set<std::string_view> paths_of(const std::vector<NewFile>& files) {
    std::set<std::string_view> paths;
    for (const NewFile& file : files) {
        paths.insert(file.path);
    }
    return paths;
}

/// Leaves out each glob whose example fits a shorter one.
std::vector<ScratchGlob>
most_general(std::vector<std::pair<ScratchGlob, std::string>> with_examples) {
    std::ranges::stable_sort(with_examples, {},
                             [](const auto& one) { return one.first.name.size(); });
    std::vector<ScratchGlob> globs;
    plan::PatternSet covered;
    for (auto& [glob, example] : with_examples) {
        if (!covered.covers(example)) {
            covered.add(glob.directory, glob.name, globs.size());
            globs.push_back(std::move(glob));
        }
    }
    std::ranges::sort(globs, {},
                      [](const ScratchGlob& glob) { return std::tie(glob.directory, glob.name); });
    return globs;
}

} // namespace

std::string common_glob(std::string_view one, std::string_view other) {
    const std::size_t shorter = std::min(one.size(), other.size());
    std::size_t head = std::ranges::mismatch(one, other).in1 - one.begin();
    std::size_t tail = 0;
    while (head + tail < shorter && one[one.size() - 1 - tail] == other[other.size() - 1 - tail]) {
        ++tail;
    }
    while (tail > 0 && is_word_letter(one[one.size() - tail])) {
        --tail;
    }
    const auto middle = [&](std::string_view name) {
        return name.substr(head, name.size() - tail - head);
    };
    const std::string differing = std::string(middle(one)).append(middle(other));
    if (differing.find_first_not_of(number_letters) == std::string::npos) {
        // A process id, a counter or a time: today's date must not stay in the glob.
        const std::size_t digit =
            one.find_first_of(digits, one.substr(0, head).find_last_not_of(number_letters) + 1);
        head = std::min(head, digit);
    } else {
        // mkstemp draws six letters of either case, and Python's tempfile eight small ones.
        const std::size_t drawn =
            std::ranges::any_of(differing,
                                [](unsigned char letter) { return std::isupper(letter) != 0; })
                ? 6
                : 8;
        // A long hexadecimal number, such as an address, may differ only in its last digits.
        const auto is_hex = [](char letter) { return is_hex_digit(letter) || letter == '-'; };
        const auto from_head = one.begin() + static_cast<std::ptrdiff_t>(head);
        const auto before = std::find_if_not(std::reverse_iterator(from_head), one.rend(), is_hex);
        const auto after = std::find_if_not(from_head, one.end(), is_hex);
        const bool hex = (middle(one).size() > drawn && std::ranges::all_of(differing, is_hex)) ||
                         (after != from_head && after - before.base() >= 12);
        while (head > 0 && (hex ? is_hex_digit(one[head - 1])
                                : middle(one).size() < drawn && is_word_letter(one[head - 1]))) {
            --head;
        }
    }
    return policy::escape_glob(one.substr(0, head)) + '*' +
           policy::escape_glob(one.substr(one.size() - tail));
}

std::vector<ScratchGlob> scratch_globs(const std::vector<NewFile>& first,
                                       const std::vector<NewFile>& second,
                                       const std::function<bool(const ScratchGlob&)>& is_safe) {
    const auto in_first = paths_of(first);
    const auto in_second = paths_of(second);
    std::map<std::pair<std::string_view, std::optional<std::string>>, std::deque<std::string_view>>
        partners;
    for (const NewFile& file : second) {
        if (!in_first.contains(file.path)) {
            partners[{sys::parent_path(file.path), file.test}].push_back(sys::base_name(file.path));
        }
    }
    std::vector<std::pair<ScratchGlob, std::string>> globs;
    for (const NewFile& file : first) {
        const std::string_view directory = sys::parent_path(file.path);
        const std::string_view name = sys::base_name(file.path);
        ScratchGlob glob{std::string(directory), with_any_numbers(name), file.test};
        if (auto& others = partners[{directory, file.test}];
            !in_second.contains(file.path) && !others.empty()) {
            glob.name = common_glob(name, others.front());
            others.pop_front();
        } else if (!is_safe(glob)) {
            glob.name = policy::escape_glob(name);
        }
        globs.emplace_back(std::move(glob), file.path);
    }
    return most_general(std::move(globs));
}

std::optional<std::string> endangered(const std::string& glob,
                                      const std::vector<std::string>& names) {
    constexpr std::array endings{"",     "-journal", "-wal",  "-shm", ".journal",
                                 ".wal", ".lock",    "-lock", ".lck"};
    for (const std::string& name : names) {
        const std::string stem = name.substr(0, name.rfind('.'));
        const auto fits = [&](const std::string& other) {
            return plan::component_matches(glob, other);
        };
        if (std::ranges::any_of(endings, [&](const char* ending) { return fits(name + ending); }) ||
            (!stem.empty() && fits(stem + ".lock")) || fits('.' + name + ".lock")) {
            return name;
        }
    }
    return {};
}

} // namespace belljar::audit
