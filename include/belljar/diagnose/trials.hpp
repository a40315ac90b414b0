#pragma once

#include "belljar/diagnose/evidence.hpp"
#include "belljar/report/report.hpp"
#include "belljar/sandbox/investigation.hpp"
#include "belljar/sys/interrupts.hpp"

namespace belljar::diagnose {

/// What `why` and `shake` get from the command line.
struct TrialSetup {
    sandbox::Request request;
    sandbox::Investigation investigation;
    std::optional<sys::Duration> budget;
    bool quiet = false;
    std::vector<std::string> replay_flags;
    /// The values that the user gave to conditions.
    std::map<std::string, std::vector<std::string>, std::less<>> values;
    std::uint64_t seed = 1;
};

/// Runs the trials of one diagnosis in sandboxes, and keeps its report up to date.
class Trials : public Lab {
public:
    /// `report` has its diagnosis part.
    Trials(TrialSetup setup, report::Report& report) : setup_(std::move(setup)), report_(report) {}

    /// Starts the budget's clock and makes the request safe to investigate with.
    Result<> start();

    /// What trials are copied from. Any sandbox made from it ends at an interrupt, or with the
    /// budget.
    const sandbox::Request& request() const { return setup_.request; }

    std::optional<Observation> run(const Experiment& experiment) override {
        return run(experiment, sandbox::run);
    }
    std::optional<Observation> run(const Experiment& experiment, const conditions::Launch& launch);
    Result<conditions::Variations> vary(const conditions::Condition& condition, std::size_t count,
                                        bool red, std::size_t tests) override;
    bool follows_lists() const override { return follows_lists_; }

    /// Why no more trials may be run, if that is so.
    std::optional<std::string> stop_reason() const;
    std::uint64_t count() const { return count_; }

    /// The `belljar run` command that repeats a trial.
    std::string replay(const Experiment& experiment) const;

    /// `belljar VERB` with the user's options, then `flags`, and the user's command.
    std::string command_line(const char* verb, const std::vector<std::string>& flags) const;

    /// The addresses that trials were refused, if they may reach less than `belljar run` may.
    std::set<std::string> refused_services() const;

    /// Leaves each blocked attempt in the report once. An error if the command never started.
    Result<> finish(const Evidence& evidence);

private:
    Result<> arm_cancellation();
    Result<conditions::Captured> capture(sandbox::Request request, const std::string& label,
                                         conditions::Output output,
                                         const conditions::Launch& launch);
    bool is_cut_off() const;
    bool is_offence(const watch::Attempt& attempt) const;
    void record(sandbox::Outcome outcome);

    TrialSetup setup_;
    report::Report& report_;
    const sandbox::Request as_typed_ = setup_.request;
    sys::Interrupts interrupts_;
    sys::Fd budget_timer_;
    sys::Fd cancellation_;

    const bool follows_lists_ = conditions::follows_lists(as_typed_);
    std::uint64_t count_ = 0;
    std::set<std::string> notices_;
    std::set<std::array<std::string, 4>> blocked_;
    std::size_t first_blocked_ = 0;    ///< How many of the report's are the first trial's.
    std::optional<std::string> error_; ///< Why even a trial with no condition cannot be made.
    std::optional<std::string> never_started_;
    std::optional<sys::Duration> derived_timeout_; ///< The timeout, where the policy has none.
    bool derived_timeout_hit_ = false;
};

} // namespace belljar::diagnose
