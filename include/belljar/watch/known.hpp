#pragma once

#include "belljar/plan/patterns.hpp"
#include "belljar/watch/tally.hpp"

#include <set>

namespace belljar::watch {

/// The entries of belljar.known, and which of them a run has met. Paths are spelled as in the file.
/// An entry covers what a rule would: all beneath it, and a database's side files.
class KnownWrites {
public:
    /// While `learning`, every write is known.
    KnownWrites(policy::KnownList entries, bool learning)
        : entries_(std::move(entries)), learning_(learning) {}

    bool is_empty() const { return !learning_ && entries_.all().empty(); }

    /// Notes that this test runs, so its entries that do not occur are out of date.
    void running(const std::string& test);
    /// Takes that back for good.
    void skipped(const std::string& test);

    bool excuses(const std::string& test, const std::string& path) {
        return learning_ || lists(test, path) || is_beside_met_database(path);
    }
    /// Whether an entry that is in the file does, or lies beneath the path.
    bool lists(const std::string& test, const std::string& path);
    /// Whether the test has an entry for something in the same directory as `path`, or beneath it.
    bool lists_beside(const std::string& test, const std::string& path);
    /// Whether any test's entry is just this path.
    bool names(const std::string& path);

    /// Notes a write that it has excused.
    void meet(const std::string& test, const std::string& path);

    void report(Findings& findings) const;

private:
    struct Test {
        std::span<const policy::KnownWrite> entries;
        bool ran = false;
        bool skipped = false;
        plan::PatternSet patterns; ///< Made at its first write.
        std::vector<bool> met;     ///< The same.
    };

    /// A connection that a known test leaves open removes its side files under another's name.
    bool is_beside_met_database(const std::string& path) const;
    /// Null if the file does not list the test.
    Test* find(const std::string& test);
    Test* find_indexed(const std::string& test);
    std::vector<plan::PatternSet::Match> matches(const std::string& test, const std::string& path);

    policy::KnownList entries_;
    std::map<std::string_view, Test> tests_; ///< Those that have come up so far.
    std::set<std::string_view> paths_;       ///< Of all entries, once names() is called.
    std::set<std::string, std::less<>> met_paths_;
    bool learning_;
    std::set<std::pair<std::string, std::string>> learnt_;
};

} // namespace belljar::watch
