#pragma once

#include "belljar/diagnose/evidence.hpp"

namespace belljar::diagnose {

/// Finds the tests that decide other tests, from the result of each test in each run. The victims
/// that it finds are excused in the evidence.
class OrderSearch {
public:
    using Variation = conditions::Variation;

    OrderSearch(Evidence& evidence, std::vector<Finding>& findings)
        : evidence_(evidence), findings_(findings) {}

    /// For a command that has just failed as it stands. Returns whether polluters account for
    /// every test that failed, and looks no further if the first of those fails alone too.
    bool explain_first_run();

    /// Finds what makes each test fail that fails in this run of `source`, unless that is known.
    /// Returns whether it found anything.
    bool explain(const Variation& source, std::size_t run = 0);

    /// Explains the failures under each setting, and finds all the victims of each polluter. Then
    /// it shuffles until `patience` orders in a row show nothing new.
    void explore(const std::vector<Variation>& settings, std::size_t patience);

    /// The tests that fail in this run of the experiment, and whose polluters are not known.
    Tests unexplained(const Experiment& experiment);

    /// Some tests that fail were not looked into, or may have more polluters.
    bool gave_up() const { return gave_up_; }

private:
    Variation only(const Tests& tests, const Variation& like) const;
    bool fails(const Tests& tests, const Variation& like, const std::string& victim);
    Tests ran(const Experiment& experiment, std::size_t run = 0);
    bool needs_no_search(const std::string& victim, const Tests& before);
    Tests find_polluters(const std::string& victim, const Tests& before, const Variation& source);
    void confirm_victims(const Tests& polluters, const Tests& victims, const Variation& source);
    void record(std::optional<Finding> finding, const Variation& replay);
    void find_victims(const std::string& polluter, std::size_t most_runs);

    Evidence& evidence_;
    std::vector<Finding>& findings_;
    Tests polluters_;                                  ///< Each is one by itself.
    std::map<std::string, std::vector<Tests>> causes_; ///< By victim.
    std::map<std::string, int> dead_ends_;             ///< Searches that came to nothing, by test.
    std::set<std::string> failing_alone_;
    std::size_t broken_ = 0; ///< How many of those fail in their usual order too.
    bool gave_up_ = false;
};

} // namespace belljar::diagnose
