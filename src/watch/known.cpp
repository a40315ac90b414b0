#include "belljar/watch/known.hpp"

#include "belljar/plan/table.hpp"
#include "belljar/policy/known.hpp"
#include "belljar/sys/path.hpp"

#include <algorithm>

namespace belljar::watch {
namespace {

/// Absolute and relative paths go in trees of their own, so that no glob matches both.
std::string tree_of(std::string_view path) {
    return path.starts_with('/') ? "/absolute" : "/relative";
}

std::string in_tree(std::string_view path) {
    return sys::normal_path(tree_of(path) + '/' + std::string(path));
}

bool any_entry(std::size_t) { return true; }

} // namespace

KnownWrites::Test* KnownWrites::find(const std::string& test) {
    const auto entries = entries_.of(test);
    return entries.empty() ? nullptr
                           : &tests_.try_emplace(entries[0].test, Test{entries}).first->second;
}

KnownWrites::Test* KnownWrites::find_indexed(const std::string& test) {
    Test* found = find(test);
    while (found != nullptr && found->met.size() < found->entries.size()) {
        const std::string& path = found->entries[found->met.size()].path;
        found->patterns.add(tree_of(path), path, found->met.size());
        found->met.push_back(false);
    }
    return found;
}

std::vector<plan::PatternSet::Match> KnownWrites::matches(const std::string& test,
                                                          const std::string& path) {
    const Test* found = find_indexed(test);
    if (found == nullptr) {
        return {};
    }
    const std::string whole = in_tree(path);
    auto all = found->patterns.matches(whole);
    if (const std::string_view database = plan::database_of(whole);
        all.empty() && !database.empty()) {
        all = found->patterns.matches(database);
    }
    // An entry for the project's own directory, or for HOME, does not stand for all that is in it.
    std::erase_if(all, [&](const plan::PatternSet::Match& match) {
        const std::string& entry = found->entries[match.id].path;
        return (entry == "." || entry == "~") && entry != path;
    });
    return all;
}

void KnownWrites::running(const std::string& test) {
    for (Test* found : {find(test), find(policy::as_former(test))}) {
        if (found != nullptr) {
            found->ran = true;
        }
    }
}

void KnownWrites::skipped(const std::string& test) {
    for (Test* found : {find(test), find(policy::as_former(test))}) {
        if (found != nullptr) {
            found->skipped = true;
        }
    }
}

bool KnownWrites::covers(const Names& test, const std::string& path) {
    return path != "." && path != "~" && std::ranges::any_of(test, [&](const std::string& name) {
               return !matches(name, path).empty();
           });
}

bool KnownWrites::lists(const Names& test, const std::string& path, Change change) {
    return std::ranges::any_of(test, [&](const std::string& name) {
        if (!matches(name, path).empty()) {
            return true;
        }
        const Test* found = find_indexed(name);
        if (found == nullptr || path == "." || path == "~") {
            return false;
        }
        // In a clean checkout a test makes the directories on the way to its file, dated ones too.
        return change == Change::new_directory
                   ? found->patterns.beneath(in_tree(path), any_entry).has_value()
                   : found->patterns.rooted_beneath(in_tree(path), any_entry).has_value();
    });
}

bool KnownWrites::lists_beside(const Names& test, const std::string& path) {
    return std::ranges::any_of(test, [&](const std::string& name) {
        const Test* found = find_indexed(name);
        return found != nullptr &&
               found->patterns.beneath(sys::parent_path(in_tree(path)), any_entry);
    });
}

const std::set<std::string_view>& KnownWrites::all_paths() {
    if (paths_.empty()) {
        for (const policy::KnownWrite& entry : entries_.all()) {
            paths_.insert(entry.path);
        }
    }
    return paths_;
}

bool KnownWrites::is_shared_directory(const std::string& path) {
    const auto inner = all_paths().lower_bound(path + '/');
    return names(path) || (inner != paths_.end() && inner->starts_with(path + '/'));
}

bool KnownWrites::is_beside_met_database(const std::string& path) const {
    return met_paths_.contains(plan::database_of(path));
}

void KnownWrites::meet(const Names& test, const std::string& path, Change change) {
    met_paths_.insert(path);
    bool listed = false;
    for (const std::string& name : test) {
        for (const plan::PatternSet::Match& match : matches(name, path)) {
            Test& found = *find(name);
            found.met[match.id] = listed = true;
            if (learning_ && name != test.front()) {
                renamed_.insert({test.front(), found.entries[match.id].path});
            }
        }
    }
    if (!learning_ || listed || is_beside_met_database(path) ||
        (change == Change::new_directory && lists({test.front()}, path, change))) {
        return;
    }
    for (std::size_t end = 1; (end = path.find('/', end + 1)) != std::string::npos;) {
        if (learnt_.contains({test.front(), path.substr(0, end)})) {
            return;
        }
    }
    learnt_.insert({test.front(), path});
}

void KnownWrites::report(Findings& findings) const {
    findings.known.added.assign(learnt_.begin(), learnt_.end());
    findings.known.met.assign(renamed_.begin(), renamed_.end());
    for (const auto& [name, test] : tests_) {
        for (std::size_t index = 0; index < test.entries.size(); ++index) {
            const bool met = index < test.met.size() && test.met[index];
            if ((test.ran && !test.skipped) || met) {
                (met ? findings.known.met : findings.known.missed).push_back(test.entries[index]);
            }
        }
    }
}

} // namespace belljar::watch
