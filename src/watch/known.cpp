#include "belljar/watch/known.hpp"

#include "belljar/plan/table.hpp"
#include "belljar/sys/path.hpp"

namespace belljar::watch {
namespace {

/// Absolute and relative paths go in trees of their own, so that no glob matches both.
std::string tree_of(std::string_view path) {
    return path.starts_with('/') ? "/absolute" : "/relative";
}

std::string in_tree(std::string_view path) {
    return sys::normal_path(tree_of(path) + '/' + std::string(path));
}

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
    if (Test* found = find(test)) {
        found->ran = true;
    }
}

void KnownWrites::skipped(const std::string& test) {
    if (Test* found = find(test)) {
        found->skipped = true;
    }
}

bool KnownWrites::lists(const std::string& test, const std::string& path) {
    // Whichever test runs first in a clean checkout makes the directories on the way to its file.
    const Test* found = find_indexed(test);
    return !matches(test, path).empty() ||
           (found != nullptr && path != "." && path != "~" &&
            found->patterns.rooted_beneath(in_tree(path), [](std::size_t) { return true; }));
}

bool KnownWrites::lists_beside(const std::string& test, const std::string& path) {
    const Test* found = find_indexed(test);
    return found != nullptr && found->patterns.beneath(sys::parent_path(in_tree(path)),
                                                       [](std::size_t) { return true; });
}

bool KnownWrites::names(const std::string& path) {
    if (paths_.empty()) {
        for (const policy::KnownWrite& entry : entries_.all()) {
            paths_.insert(entry.path);
        }
    }
    return paths_.contains(path);
}

bool KnownWrites::is_beside_met_database(const std::string& path) const {
    return met_paths_.contains(plan::database_of(path));
}

void KnownWrites::meet(const std::string& test, const std::string& path) {
    met_paths_.insert(path);
    const auto all = matches(test, path);
    for (const plan::PatternSet::Match& match : all) {
        find(test)->met[match.id] = true;
    }
    if (!learning_ || !all.empty() || is_beside_met_database(path)) {
        return;
    }
    for (std::size_t end = 1; (end = path.find('/', end + 1)) != std::string::npos;) {
        if (learnt_.contains({test, path.substr(0, end)})) {
            return;
        }
    }
    learnt_.emplace(test, path);
}

void KnownWrites::report(Findings& findings) const {
    for (const auto& [test, path] : learnt_) {
        findings.known.added.push_back({test, path});
    }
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
