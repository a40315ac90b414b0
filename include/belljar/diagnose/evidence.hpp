#pragma once

#include "belljar/diagnose/blame.hpp"
#include "belljar/diagnose/experiment.hpp"

#include <deque>
#include <set>

namespace belljar::diagnose {

/// The path or address of a blocked attempt that would fail `belljar run`, and its test.
using Offence = std::pair<std::string, std::string>;

/// What one trial came to.
struct Observation {
    bool failed = false;               ///< Whatever its offences.
    std::optional<std::string> missed; ///< Why a condition did not take hold, if one did not.
    /// Why it held for only some programs, if so. A failure still counts; a pass does not.
    std::optional<std::string> unreached;
    std::vector<std::string> suspects; ///< Values to which a failed setting may be narrowed.
    std::vector<runners::TestResult> tests;
    std::set<Offence> offences;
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

/// A question for blame(): which of these decide the verdict?
struct Suspects {
    Search search;
    std::function<Experiment(const Subset&)> experiment;
    std::string test; ///< Whose verdict it is. Empty for the command's.
};

/// Whether `treatment` has another verdict than `control`.
Suspects one_suspect(Experiment control, Experiment treatment, std::string test = "");

struct Finding {
    Changes cause;
    Experiment with; ///< What replays it.
    Experiment without;
    RunCount count;   ///< With the cause.
    RunCount control; ///< Without it.
    bool confirmed = true;
    std::vector<std::string> victims;
    std::string remark; ///< What else was seen, as a sentence.
    std::string cure;   ///< If not empty, it replaces the usual one.

    /// The command fails without the cause, and passes with it.
    bool helps() const { return control.failures > 0; }
};

/// Every trial of one diagnosis. Questions take stored runs before they ask for new ones, and so
/// share their controls, and one run answers for all the tests in it.
class Evidence {
public:
    explicit Evidence(Lab& lab) : lab_(lab) {}

    Lab& lab() { return lab_; }
    bool stopped() const { return stopped_; }

    /// The experiment's run of this number, which is made if need be. Null once stopped.
    const Observation* get(const Experiment& experiment, std::size_t number = 0);
    /// Stores a run that was made elsewhere.
    const Observation* add(const Experiment& experiment, std::optional<Observation> run);

    /// The verdict of a test or, with no name, of the command.
    bool failed(const Observation& run, const std::string& test = "") const;
    /// The same for the experiment's first run; false if it has none.
    bool fails(const Experiment& experiment, const std::string& test = "");
    RunCount count(const Experiment& experiment, const std::string& test = "") const;

    /// From now on the offences that both runs made decide nothing. At first, those of the first.
    void excuse_offences(const Observation& one, const Observation& other);
    bool counts(const Offence& offence) const;
    /// From now on this test's failures are not the command's, as their cause is known.
    void excuse_test(const std::string& test) { explained_.insert(test); }

    Blame blame(const Suspects& suspects);

private:
    Lab& lab_;
    std::map<Experiment, std::deque<Observation>> runs_;
    const Observation* latest_ = nullptr;
    bool stopped_ = false;
    std::set<Offence> usual_; ///< A path here may also be a directory with its slash.
    std::set<std::string> explained_;
};

} // namespace belljar::diagnose
