#pragma once

#include "belljar/plan/patterns.hpp"
#include "belljar/watch/tally.hpp"

#include <set>

namespace belljar::watch {

/// The entries of belljar.known, and which of them a run has met.
class KnownWrites {
public:
    /// While `learning`, every write is known.
    KnownWrites(policy::KnownList entries, bool learning)
        : entries_(std::move(entries)), learning_(learning) {}

    /// Notes that this test runs, so its entries that do not occur are out of date.
    void running(const std::string& test);

    /// `path` is spelled as in the file.
    bool excuses(const std::string& test, const std::string& path);

    void report(Findings& findings) const;

private:
    struct Test {
        bool ran = false;
        std::map<std::string_view, bool> met; ///< By path or glob.
        std::vector<std::string_view> globs;
    };

    /// Null if the file does not list the test.
    Test* find(const std::string& test);

    policy::KnownList entries_;
    std::map<std::string_view, Test> tests_; ///< Those that have come up so far.
    bool learning_;
    std::set<std::pair<std::string, std::string>> learnt_;
};

} // namespace belljar::watch
