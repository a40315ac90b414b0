#include "belljar/diagnose/suspects.hpp"

#include "belljar/audit/audit.hpp"
#include "belljar/audit/dependencies.hpp"
#include "belljar/conditions/home_files.hpp"
#include "belljar/plan/rules.hpp"
#include "belljar/policy/draft.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <unistd.h>

#include <algorithm>

namespace belljar::diagnose {
namespace {

using Paths = std::vector<std::string>;

/// Fourteen runs bisect this many.
constexpr std::size_t most_in_home = 15000;

/// Hiding a failing test that is not committed yet would make the command pass, and explain
/// nothing.
bool is_test_code(const std::string& path, const sandbox::Request& request) {
    constexpr std::array sources{".py", ".js", ".jsx", ".mjs", ".cjs", ".ts",   ".tsx", ".go",
                                 ".rs", ".rb", ".c",   ".cc",  ".cpp", ".java", ".sh",  ".bats"};
    const std::string_view inside = sys::short_path(path, request.policy.project);
    const auto holds = [&](const char* word) {
        return inside.find(word) != std::string_view::npos;
    };
    const bool source =
        std::ranges::any_of(sources, [&](const char* end) { return inside.ends_with(end); });
    return (source && (holds("test") || holds("Test") || holds("spec")) && !holds("conftest")) ||
           std::ranges::any_of(request.command, [&](const std::string& word) {
               return source &&
                      sys::normal_path(sys::join_path(request.caller->directory, word)) == path;
           });
}

/// HOME's listing, with the files that were read even where it has only their directory. An empty
/// HOME also lacks toolchains and caches that no preset shows, and links to directories.
conditions::HomeFiles::Listing list_home(const sandbox::Request& request, const Names& read) {
    const conditions::HomeFiles home(request.policy, *request.caller);
    auto listing = home.list(most_in_home);
    const Paths others = request.policy.home.value == policy::Home::empty ? home.others() : Paths();
    Paths more;
    for (const std::string& path : read) {
        const auto holds_it = [&](const std::string& other) { return sys::is_within(path, other); };
        if ((home.is_personal(path) || std::ranges::any_of(others, holds_it)) &&
            !std::ranges::binary_search(listing.entries, path) &&
            ::access(path.c_str(), F_OK) == 0) {
            more.push_back(path);
        }
    }
    listing.entries.insert(listing.entries.end(), more.begin(), more.end());
    listing.entries.insert(listing.entries.end(), others.begin(), others.end());
    return listing;
}

Names hidden_by_rules(const sandbox::Request& request) {
    const host::Disk& disk = host::real_disk();
    Names paths;
    for (const plan::Rule& rule :
         plan::expand_rules(request.policy.paths, *request.caller, disk).rules) {
        if (rule.kind == policy::PathClass::hide && rule.origin.layer != policy::Layer::flag) {
            for (const host::Resolved& file : plan::expand_glob(rule.file.path, rule.glob, disk)) {
                paths.insert(file.path);
            }
        }
    }
    return paths;
}

Suspects as_suspects(Change::Kind kind, const conditions::HomeFiles::Listing& files,
                     const Names& read) {
    Changes changes;
    for (const std::string& path : files.entries) {
        changes.push_back({kind, path});
    }
    return {std::move(changes), read, files.whole_directories};
}

} // namespace

std::string cure_for_files(const Changes& files, bool helps, const sandbox::Request& request) {
    const auto hidden = hidden_by_rules(request);
    std::vector<std::string> rules;
    bool all_hidden = true;
    for (const Change& file : files) {
        rules.push_back(
            policy::toml_quote(policy::escape_glob(audit::policy_path(file.name, request))));
        all_hidden = all_hidden && hidden.contains(file.name);
    }
    const std::string list = sys::join(rules, ", ");
    if (files.front().kind == Change::Kind::hide) {
        return fmt::format("in belljar.toml, under [paths]: hide = [{}]", list);
    }
    if (!helps) {
        return fmt::format(
            "run the tests under belljar; where HOME is not empty, that takes hide = [{}]", list);
    }
    return all_hidden ? fmt::format("in belljar.toml, take {} out of paths.hide.", list)
                      : fmt::format("in belljar.toml, under [paths]: show = [{}]", list);
}

Suspects visible_files(const sandbox::Request& request, const Names& read) {
    conditions::HomeFiles::Listing files;
    if (request.policy.home.value != policy::Home::empty) {
        files = list_home(request, read);
    }
    std::set<std::string_view> with_tests;
    const Paths untracked = audit::personal_project_files(request);
    for (const std::string& path : untracked) {
        if (is_test_code(path, request) || with_tests.contains(path)) {
            with_tests.insert(sys::parent_path(path));
        } else if (!files.entries.empty() && sys::is_within(files.entries.back(), path)) {
            files.whole_directories.insert(path);
        } else {
            files.entries.push_back(path);
        }
    }
    const auto hidden = hidden_by_rules(request);
    std::erase_if(files.entries, [&](const std::string& path) { return hidden.contains(path); });
    return as_suspects(Change::Kind::hide, files, read);
}

Suspects withheld_files(const sandbox::Request& request, const Names& read) {
    conditions::HomeFiles::Listing files;
    if (request.policy.home.value == policy::Home::empty) {
        files = list_home(request, read);
    }
    const auto hidden = hidden_by_rules(request);
    std::erase_if(files.entries, [&](const std::string& path) { return hidden.contains(path); });
    files.entries.insert(files.entries.end(), hidden.begin(), hidden.end());
    return as_suspects(Change::Kind::show, files, read);
}

} // namespace belljar::diagnose
