#pragma once

#include "belljar/diagnose/evidence.hpp"

namespace belljar::diagnose {

/// Finds the tests that decide other tests, from the result of each test in each run. The victims
/// that it finds are excused in the evidence.
class OrderSearch {
public:
    OrderSearch(Evidence& evidence, std::vector<Finding>& findings)
        : evidence_(evidence), findings_(findings) {}

    /// Whether the first test to fail in their natural order passes by itself.
    bool first_failure_passes_alone();

    /// Finds what makes each test fail that fails in this experiment, unless that is known.
    /// Returns whether it found anything.
    bool explain(const Experiment& source, std::size_t run = 0);

    /// Explains the failures under each setting, and finds all the victims of each polluter. Then
    /// it shuffles until twice `runs` orders in a row show nothing new.
    void explore(const std::vector<conditions::Variation>& settings, std::size_t runs);

    bool is_victim(const std::string& test) const {
        const auto known = causes_.find(test);
        return known != causes_.end() && !known->second.empty();
    }

    /// Some tests that fail were not looked into, or may have more polluters.
    bool gave_up() const { return gave_up_; }

private:
    using Tests = std::vector<std::string>;

    Experiment only(const Tests& tests, const Experiment& like) const;
    Tests ran(const Experiment& experiment, std::size_t run = 0);
    bool needs_no_search(const std::string& victim, const Tests& before);
    std::optional<Tests> find_polluters(const std::string& victim, const Tests& before,
                                        const Experiment& source);
    void confirm_victims(const Tests& polluters, const Tests& victims, const Experiment& source);
    void confirm_dependent(const Tests& dependent, const Experiment& source);
    void record(const Blame& blame, Finding finding);
    void find_victims(const std::string& polluter, std::size_t most_runs);

    Evidence& evidence_;
    std::vector<Finding>& findings_;
    Tests polluters_;                                  ///< Each is one by itself.
    std::map<std::string, std::vector<Tests>> causes_; ///< By victim.
    std::map<std::string, int> dead_ends_;             ///< Searches that came to nothing, by test.
    std::set<std::string> failing_alone_;
    std::size_t broken_ = 0; ///< How many of those fail in the natural order too.
    bool gave_up_ = false;
};

} // namespace belljar::diagnose
