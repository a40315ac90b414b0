#pragma once

#include "belljar/conditions/capture.hpp"
#include "belljar/diagnose/progress.hpp"
#include "belljar/diagnose/run_count.hpp"
#include "belljar/report/report.hpp"
#include "belljar/sandbox/investigation.hpp"
#include "belljar/sys/interrupts.hpp"

#include <set>

namespace belljar::diagnose {

/// What `why` and `shake` both get from the command line.
struct TrialSetup {
    sandbox::Request request;
    sandbox::Investigation investigation;
    std::optional<sys::Duration> budget;
    bool quiet = false;
    std::vector<std::string> replay_flags;
};

/// Runs the trials of one diagnosis, and keeps its report up to date.
class Trials {
public:
    /// `report` has its diagnosis part.
    Trials(TrialSetup setup, report::Report& report);

    /// Starts the budget's clock and makes the request safe to investigate with.
    Result<> start();

    /// What trials are copied from. Any sandbox made from it ends at an interrupt, or with the
    /// budget.
    const sandbox::Request& request() const { return setup_.request; }

    /// One trial. An error means that it has no verdict: it did not start, or was cut short.
    Result<conditions::Captured> run(sandbox::Request request, std::string_view label,
                                     conditions::Output output = conditions::Output::discard,
                                     const conditions::Launch& launch = sandbox::run);

    void add_gap(const std::string& gap) { report_.add_gap(gap); }

    /// Why no more trials may be run, if that is so.
    std::optional<std::string> stop_reason() const;

    const RunCount& count() const { return count_; }

    /// The `belljar run` command, with these options added, that repeats a trial.
    std::string replay(const std::vector<std::string>& flags = {}) const;

    /// Prints the result and the blocked writes before it, and settles the report.
    /// An error if the command never started at all.
    Result<> conclude(report::Conclusion conclusion, const std::vector<std::string>& lines);

private:
    Result<> arm_cancellation();
    void add_to_report(sandbox::Outcome outcome);
    void record(const sandbox::Outcome& outcome);

    TrialSetup setup_;
    report::Report& report_;
    Progress progress_;
    sys::Interrupts interrupts_;
    sys::Fd budget_timer_;
    sys::Fd cancellation_;

    RunCount count_;
    std::set<std::string> notices_;
    std::set<std::array<std::string, 4>> blocked_;
    std::optional<std::string> never_started_;
    std::optional<sys::Duration> derived_timeout_; ///< The timeout, where the policy has none.
    bool derived_timeout_hit_ = false;
};

} // namespace belljar::diagnose
