// The indexed path matcher agrees with trying each pattern in turn.
// The input's first line is a path, and each further line a pattern.
#include "belljar/plan/patterns.hpp"

#include "belljar/sys/path.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <span>

namespace {

using namespace belljar;
using Components = std::vector<std::string>;
using Rest = std::span<const std::string>;

constexpr std::size_t max_depth = 7; // The plain matcher is exponential in it.

Components components_of(std::string_view text) {
    Components parts;
    for (std::string_view part; !(part = sys::next_component(text)).empty();) {
        parts.emplace_back(part);
    }
    parts.resize(std::min(parts.size(), max_depth));
    return parts;
}

std::string text_of(Rest parts) {
    std::string text;
    for (const std::string& part : parts) {
        text += "/" + part;
    }
    return text.empty() ? "/" : text;
}

/// Whether the path or an ancestor fits. With `or_beneath`, also whether something deeper could.
bool fits(Rest pattern, Rest path, bool or_beneath) {
    if (pattern.empty()) {
        return true;
    }
    if (pattern.front() == "**") {
        return fits(pattern.subspan(1), path, or_beneath) ||
               (!path.empty() && fits(pattern, path.subspan(1), or_beneath));
    }
    if (path.empty()) {
        return or_beneath;
    }
    return plan::component_matches(pattern.front(), path.front()) &&
           fits(pattern.subspan(1), path.subspan(1), or_beneath);
}

void compare(std::optional<std::size_t> answer, const std::vector<Components>& patterns, Rest path,
             bool or_beneath) {
    const auto fitting = [&](const Components& pattern) { return fits(pattern, path, or_beneath); };
    if (answer ? !fitting(patterns.at(*answer))
               : std::any_of(patterns.begin(), patterns.end(), fitting)) {
        std::abort();
    }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    std::string_view input(reinterpret_cast<const char*>(data), size);
    input = input.substr(0, input.find('\0'));
    const auto next_line = [&input] {
        const std::string_view line = input.substr(0, input.find('\n'));
        input.remove_prefix(std::min(line.size() + 1, input.size()));
        return components_of(line);
    };
    const Components path = next_line();
    std::vector<Components> patterns;
    plan::PatternSet set;
    while (!input.empty()) {
        patterns.push_back(next_line());
        set.add("/", text_of(patterns.back()), patterns.size() - 1);
    }
    const auto matches = set.matches(text_of(path));
    const auto covering = matches.empty() ? std::nullopt : std::optional(matches.front().id);
    compare(covering, patterns, path, false);
    const auto any = [](std::size_t) { return true; };
    compare(covering ? covering : set.beneath(text_of(path), any), patterns, path, true);
    return 0;
}
