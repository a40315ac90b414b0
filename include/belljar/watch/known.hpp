#pragma once

#include "belljar/plan/patterns.hpp"
#include "belljar/watch/tally.hpp"

#include <set>

namespace belljar::watch {

/// The entries of belljar.known, and which of them a run has met. Paths are spelled as in the file.
/// An entry covers what a rule would: all beneath it, and a database's side files.
class KnownWrites {
public:
    /// The names under which the file may list one test. An update writes the first.
    using Names = std::vector<std::string>;

    /// While `learning`, every write is known.
    KnownWrites(policy::KnownList entries, bool learning)
        : entries_(std::move(entries)), learning_(learning) {}

    bool is_empty() const { return !learning_ && entries_.all().empty(); }

    /// Notes that this test runs, so its entries that do not occur are out of date.
    void running(const std::string& test);
    /// Takes that back for good.
    void skipped(const std::string& test);

    bool excuses(const Names& test, const std::string& path, Change change) {
        return learning_ || lists(test, path, change) || is_beside_met_database(path) ||
               (change == Change::new_directory && is_shared_directory(path));
    }
    /// Whether one of the test's entries covers the path, and all that is in it.
    bool covers(const Names& test, const std::string& path);
    /// Whether one of the test's entries covers the path, or lies beneath it.
    bool lists(const Names& test, const std::string& path, Change change = Change::other);
    /// Whether the test has an entry for something in the same directory as `path`, or beneath it.
    bool lists_beside(const Names& test, const std::string& path);
    /// Whether any test's entry is just this path.
    bool names(const std::string& path) { return all_paths().contains(path); }

    /// Notes a write that it has excused.
    void meet(const Names& test, const std::string& path, Change change);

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
    /// A directory that tests make if it is missing is made by whichever of them runs first. So any
    /// test may make one that an entry names, or passes through.
    bool is_shared_directory(const std::string& path);
    const std::set<std::string_view>& all_paths();
    /// Null if the file does not list the test.
    Test* find(const std::string& test);
    Test* find_indexed(const std::string& test);
    std::vector<plan::PatternSet::Match> matches(const std::string& test, const std::string& path);

    policy::KnownList entries_;
    std::map<std::string_view, Test> tests_; ///< Those that have come up so far.
    std::set<std::string_view> paths_;       ///< Of all entries, once they are needed.
    std::set<std::string, std::less<>> met_paths_;
    bool learning_;
    std::set<policy::KnownWrite> learnt_;
    std::set<policy::KnownWrite>
        renamed_; ///< Entries that were met, under their test's first name.
};

} // namespace belljar::watch
