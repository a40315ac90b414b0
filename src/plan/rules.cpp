#include "belljar/plan/rules.hpp"

#include "belljar/plan/patterns.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::plan {
namespace {

using host::FileType;

/// Only the rule's own text holds wildcards: what a variable or the base brings in is literal.
struct Expansion {
    std::string text;
    std::size_t wildcard = std::string::npos;

    void add_own(std::string_view part) {
        if (wildcard == std::string::npos && is_glob(part)) {
            wildcard = text.size() + part.find_first_of("*?[");
        }
        text += part;
    }
};

/// The error is the name of a variable that is unset or empty.
Result<Expansion> substitute(std::string_view text, const host::Caller& caller) {
    constexpr std::string_view cache = "{cache}";
    Expansion result;
    if (const bool tilde = text == "~" || text.starts_with("~/");
        tilde || text.starts_with(cache)) {
        result.text = tilde ? caller.home : caller.cache_directory();
        if (result.text.empty()) {
            return fail("HOME");
        }
        text.remove_prefix(tilde ? 1 : cache.size());
    }
    while (true) {
        const std::size_t open = text.find("${");
        const std::size_t close = text.find('}', open);
        if (close == std::string_view::npos) {
            result.add_own(text);
            return result;
        }
        const std::string_view name = text.substr(open + 2, close - open - 2);
        const std::string* value = caller.variable(name);
        if (value == nullptr || value->empty()) {
            return fail(std::string(name));
        }
        result.add_own(text.substr(0, open));
        result.text += *value;
        text.remove_prefix(close + 1);
    }
}

/// The path that was last resolved, and what it led to. Globs often start in the same directory.
using LastResolved = std::pair<std::string, host::Resolved>;

Rule locate(const policy::PathRule& source, const Expansion& expansion, const host::Disk& disk,
            LastResolved& last) {
    Rule rule{source.kind, source.origin};
    rule.personal = source.personal;
    std::string_view literal = expansion.text;
    rule.slash = literal.ends_with('/');
    if (expansion.wildcard != std::string::npos) {
        const std::size_t start = literal.rfind('/', expansion.wildcard) + 1;
        rule.glob = literal.substr(start);
        literal = literal.substr(0, start);
    }
    while (literal.size() > 1 && literal.ends_with('/')) {
        literal.remove_suffix(1);
    }
    if (const std::string path = sys::join_path(source.base, literal); path != last.first) {
        last = {path, disk.resolve(path)};
    }
    rule.file = last.second;
    rule.written = sys::normal_path(last.first);
    return rule;
}

void match(const host::Resolved& at, std::string_view glob, const host::Disk& disk,
           std::vector<host::Resolved>& found) {
    std::string_view rest = glob;
    const std::string pattern(sys::next_component(rest));
    if (pattern.empty() && at.type != FileType::missing) {
        found.push_back(at);
    }
    if (pattern.empty() || at.type != FileType::directory) {
        return;
    }
    if (!is_glob(pattern)) {
        match(disk.resolve(sys::join_path(at.path, pattern)), rest, disk, found);
        return;
    }
    if (pattern == "**") {
        match(at, rest, disk, found);
    }
    for (const std::string& name : disk.list(at.path)) {
        if (!component_matches(pattern, name)) {
            continue;
        }
        const host::Resolved child = disk.resolve(sys::join_path(at.path, name));
        if (pattern != "**") {
            match(child, rest, disk, found);
        } else if (child.links.empty() && child.type == FileType::directory) {
            match(child, glob, disk, found);
        }
    }
}

} // namespace

ExpandedRules expand_rules(const std::vector<policy::PathRule>& paths, const host::Caller& caller,
                           const host::Disk& disk) {
    ExpandedRules result;
    result.rules.reserve(paths.size());
    LastResolved last;
    for (const policy::PathRule& rule : paths) {
        if (const auto expansion = substitute(rule.text, caller)) {
            result.rules.push_back(locate(rule, *expansion, disk, last));
        } else if (rule.origin.layer != policy::Layer::preset) {
            // A ledger that is skipped could be written in silence.
            result.skipped.push_back(
                {rule.kind == policy::PathClass::protect ? Severity::warning : Severity::gap,
                 fmt::format("The rule \"{}\" ({}) is skipped: {} is unset or empty.", rule.text,
                             rule.origin.text, expansion.error().message)});
        }
    }
    return result;
}

std::vector<host::Resolved> expand_glob(const std::string& directory, std::string_view glob,
                                        const host::Disk& disk) {
    std::vector<host::Resolved> found;
    match(disk.resolve(directory), glob, disk, found);
    return found;
}

} // namespace belljar::plan
