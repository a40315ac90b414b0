#include "belljar/plan/patterns.hpp"

#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace belljar::plan {
namespace {

/// The first `head` and the last `tail` characters of `text`.
std::string ends_of(std::string_view text, std::size_t head, std::size_t tail) {
    return fmt::format("{}{}", text.substr(0, head), text.substr(text.size() - tail));
}

} // namespace

bool is_glob(std::string_view text) { return text.find_first_of("*?[") != std::string_view::npos; }

bool component_matches(const std::string& pattern, std::string_view name) {
    return pattern == name ||
           ::fnmatch(pattern.c_str(), std::string(name).c_str(), FNM_NOESCAPE) == 0;
}

std::size_t PatternSet::extend(std::size_t from, std::string_view component, bool literal,
                               std::size_t id) {
    Node& node = nodes_[from];
    node.passes.push_back(id);
    const bool any_depth = !literal && component == "**";
    std::size_t* edge = &node.any_depth;
    if (literal || !is_glob(component)) {
        edge = &node.names[std::string(component)];
    } else if (!any_depth) {
        const std::size_t head = component.find_first_of("*?[");
        const std::size_t tail = component.size() - 1 - component.find_last_of("*?[]");
        edge = &node.globs[{head, tail}][ends_of(component, head, tail)][std::string(component)];
    } else if (node.repeats) {
        return from;
    }
    if (*edge != 0) {
        return *edge;
    }
    *edge = nodes_.size();
    nodes_.emplace_back().repeats = any_depth;
    return nodes_.size() - 1;
}

void PatternSet::add(std::string_view directory, std::string_view glob, std::size_t id) {
    std::size_t node = 0;
    for (std::string_view name; !(name = sys::next_component(directory)).empty();) {
        node = extend(node, name, true, id);
    }
    for (std::string_view name; !(name = sys::next_component(glob)).empty();) {
        node = extend(node, name, false, id);
    }
    nodes_[node].ends.push_back(id);
}

void PatternSet::enter(std::size_t node, std::vector<std::size_t>& states) const {
    if (std::find(states.begin(), states.end(), node) == states.end()) {
        states.push_back(node);
        if (nodes_[node].any_depth != 0) {
            enter(nodes_[node].any_depth, states);
        }
    }
}

void PatternSet::advance(const Node& node, std::string_view name,
                         std::vector<std::size_t>& states) const {
    if (const auto edge = node.names.find(name); edge != node.names.end()) {
        enter(edge->second, states);
    }
    for (const auto& [lengths, by_ends] : node.globs) {
        const auto [head, tail] = lengths;
        const auto likely =
            head + tail <= name.size() ? by_ends.find(ends_of(name, head, tail)) : by_ends.end();
        if (likely == by_ends.end()) {
            continue;
        }
        for (const auto& [pattern, next] : likely->second) {
            if (component_matches(pattern, name)) {
                enter(next, states);
            }
        }
    }
}

PatternSet::Walk PatternSet::walk(std::string_view path) const {
    Walk result;
    std::vector<std::size_t> next;
    const std::size_t whole = path.size();
    enter(0, result.states);
    while (!result.states.empty()) {
        for (const std::size_t state : result.states) {
            for (const std::size_t id : nodes_[state].ends) {
                result.matches.push_back({id, std::max<std::size_t>(whole - path.size(), 1)});
            }
        }
        const std::string_view name = sys::next_component(path);
        if (name.empty()) {
            break;
        }
        next.clear();
        for (const std::size_t state : result.states) {
            if (nodes_[state].repeats) {
                enter(state, next);
            }
            advance(nodes_[state], name, next);
        }
        result.states.swap(next);
    }
    return result;
}

std::optional<std::size_t> PatternSet::beneath(std::string_view path, const Wanted& wanted) const {
    for (const std::size_t state : walk(path).states) {
        const std::vector<std::size_t>& ids = nodes_[state].passes;
        if (const auto found = std::ranges::find_if(ids, wanted); found != ids.end()) {
            return *found;
        }
    }
    return std::nullopt;
}

std::optional<std::size_t> PatternSet::rooted_beneath(std::string_view path,
                                                      const Wanted& wanted) const {
    const Node* node = nodes_.data();
    for (std::string_view name; !(name = sys::next_component(path)).empty();) {
        const auto edge = node->names.find(name);
        if (edge == node->names.end()) {
            return std::nullopt;
        }
        node = &nodes_[edge->second];
    }
    const auto found = std::ranges::find_if(node->passes, wanted);
    return found == node->passes.end() ? std::nullopt : std::optional(*found);
}

} // namespace belljar::plan
