#include "belljar/watch/known.hpp"

namespace belljar::watch {
namespace {

bool fits(std::string_view glob, const std::string& path) {
    plan::PatternSet pattern;
    pattern.add("/", glob, 0);
    return glob.starts_with('/') == path.starts_with('/') && pattern.covering(path);
}

} // namespace

KnownWrites::Test* KnownWrites::find(const std::string& test) {
    const auto entries = entries_.of(test);
    if (entries.empty()) {
        return nullptr;
    }
    const auto [found, is_new] = tests_.try_emplace(entries[0].test);
    for (const policy::KnownWrite& entry : entries.first(is_new ? entries.size() : 0)) {
        found->second.met.emplace(entry.path, false);
        if (plan::is_glob(entry.path) || entry.path.ends_with('/')) {
            found->second.globs.emplace_back(entry.path);
        }
    }
    return &found->second;
}

void KnownWrites::running(const std::string& test) {
    if (Test* found = find(test)) {
        found->ran = true;
    }
}

bool KnownWrites::excuses(const std::string& test, const std::string& path) {
    bool listed = false;
    if (Test* found = find(test)) {
        Test& entries = *found;
        if (const auto exact = entries.met.find(path); exact != entries.met.end()) {
            listed = exact->second = true;
        }
        for (const std::string_view glob : entries.globs) {
            if (fits(glob, path)) {
                listed = entries.met[glob] = true;
            }
        }
    }
    if (!listed && learning_) {
        learnt_.emplace(test, path);
    }
    return listed || learning_;
}

void KnownWrites::report(Findings& findings) const {
    for (const auto& [test, path] : learnt_) {
        findings.known.added.push_back({test, path});
    }
    for (const auto& [name, test] : tests_) {
        for (const auto& [path, met] : test.met) {
            if (test.ran || met) {
                (met ? findings.known.met : findings.known.missed)
                    .push_back({std::string(name), std::string(path)});
            }
        }
    }
}

} // namespace belljar::watch
