#pragma once

#include "belljar/diagnose/blame.hpp"
#include "belljar/diagnose/experiment.hpp"

#include <deque>
#include <set>

namespace belljar::diagnose {

using Tests = std::vector<std::string>;

/// The path or address of a blocked attempt that would fail `belljar run`, and its test.
using Offence = std::pair<std::string, std::string>;

/// How often a flaky experiment is run, so that its count means something.
inline constexpr std::size_t runs_to_count_flakiness = 10;

/// What one trial came to.
struct Observation {
    bool failed = false;               ///< Whatever its offences.
    std::optional<std::string> missed; ///< Why a condition did not take hold, if one did not.
    /// Why it held for only some programs, if so. A failure still counts; a pass does not.
    std::optional<std::string> unreached;
    std::vector<std::string> suspects; ///< Values to which a failed setting may be narrowed.
    std::vector<runners::TestResult> tests;
    std::set<Offence> offences;
    bool steered = false; ///< belljar chose the order of the tests.
};

/// Where trials are run: in sandboxes, or in a model of a command.
class Lab {
public:
    virtual ~Lab() = default;

    /// Nothing if no more trials may be run.
    virtual std::optional<Observation> run(const Experiment& experiment) = 0;
    /// `count` settings, or why the condition does not apply. See conditions::Survey.
    virtual Result<conditions::Variations> vary(const conditions::Condition& condition,
                                                std::size_t count, bool red, std::size_t tests) = 0;
    /// Whether tests run in the order in which they are listed, and not by the seed.
    virtual bool follows_lists() const = 0;
};

struct Finding {
    Experiment with; ///< What replays it.
    Experiment without;
    RunCount count;   ///< With the cause.
    RunCount control; ///< Without it.
    bool confirmed = false;
    /// The cause, if it is a condition or other tests. If it has no name, the changes of `with`
    /// are.
    conditions::Variation setting;
    Tests polluters;
    Tests victims;
    bool pass_apart = false; ///< The victims collide, and pass one after the other.
    std::string cure;        ///< If not empty, it replaces the condition's own.

    /// The command fails without the cause, and passes with it.
    bool helps() const { return control.failures > 0; }
};

/// Every trial of one diagnosis. Questions take stored runs before they ask for new ones, and so
/// share their controls, and one run answers for all the tests in it. Each function that takes a
/// `test` judges that test or, with no name, the command.
class Evidence {
public:
    using Design = std::function<Experiment(const Subset&)>;

    explicit Evidence(Lab& lab) : lab_(lab) {}

    Lab& lab() { return lab_; }
    bool stopped() const { return stopped_; }

    /// The experiment's run of this number, which is made if need be. One that may no longer be
    /// made counts as missed.
    const Observation& get(const Experiment& experiment, std::size_t number = 0);
    /// Stores a run that was made elsewhere.
    const Observation& add(const Experiment& experiment, std::optional<Observation> run);

    bool failed(const Observation& run, const std::string& test = "") const;
    bool fails(const Experiment& experiment, const std::string& test = "") {
        return failed(get(experiment), test);
    }
    RunCount count(const Experiment& experiment, const std::string& test = "") const;

    /// From now on the offences that both runs made decide nothing. At first, those of the first.
    void excuse_offences(const Observation& one, const Observation& other);
    bool counts(const Offence& offence) const;
    /// From now on this test fails no steered run, as the order that breaks it is known.
    void excuse_test(const std::string& test) { explained_.insert(test); }

    /// blame() on stored and new runs. `design` gives the experiment for some of the suspects.
    Blame blame(const Search& search, const Design& design, const std::string& test = "");
    /// The same for one suspect: whether `with` has another verdict than `without`.
    std::optional<Finding> compare(const Experiment& without, const Experiment& with,
                                   const std::string& test, bool by_chance = false);

private:
    Lab& lab_;
    std::map<Experiment, std::deque<Observation>> runs_;
    const Observation not_run_{.missed = "the search was stopped"};
    const Observation* latest_ = nullptr;
    bool stopped_ = false;
    std::set<Offence> usual_; ///< A path here may also be a directory with its slash.
    std::set<std::string> explained_;
};

} // namespace belljar::diagnose
