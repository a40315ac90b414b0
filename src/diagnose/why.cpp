#include "belljar/diagnose/why.hpp"

#include "belljar/audit/names.hpp"
#include "belljar/diagnose/blame.hpp"
#include "belljar/diagnose/differences.hpp"

namespace belljar::diagnose {
namespace {

using Lines = std::vector<std::string>;

/// What a variable does, given whether the command needs it as the caller has it.
std::string effect_of(const Difference& variable, bool needed) {
    if (!variable.set_by) {
        return needed ? "the command needs it, and the policy withholds it"
                      : "it leaks in from your environment and breaks the command";
    }
    const std::string belljars = fmt::format("belljar's value ({})", *variable.set_by);
    const std::string yours =
        variable.caller_has_it ? "with yours" : "with it unset, as you have it";
    return needed ? fmt::format("the command fails with {} and passes {}", belljars, yours)
                  : fmt::format("the command passes with {} and fails {}", belljars, yours);
}

std::string cure_for(const Difference& variable, bool needed) {
    if (!needed) {
        return "run the tests under belljar, or have them set or clear it themselves";
    }
    return variable.set_by ? "give it the value that the tests need under env.set"
                           : "list it under env.pass, or give it a value under env.set";
}

class Why {
public:
    Why(TrialSetup setup, report::Report& report)
        : trials_(std::move(setup), report), report_(report) {}

    Result<> diagnose() {
        if (auto started = trials_.start(); !started) {
            return started;
        }
        Blame result;
        if (const auto first = run_both_ends()) {
            result = blame(search_, *first, [this](const Subset& on) { return fails(on); });
        }
        if (error_ && !trials_.stop_reason()) {
            return tl::unexpected(*error_);
        }
        return conclude(result);
    }

private:
    std::optional<sandbox::Outcome> run(const Subset& restored,
                                        const conditions::Launch& launch = sandbox::run) {
        sandbox::Request request = trials_.request();
        restore(request.policy, variables_, restored);
        auto trial = trials_.run(request, label(restored), conditions::Output::discard, launch);
        if (!trial) {
            error_ = trial.error();
            return {};
        }
        return std::move(trial->outcome);
    }

    std::optional<bool> fails(const Subset& restored) {
        const auto outcome = run(restored);
        return outcome ? std::optional(!outcome->passed()) : std::nullopt;
    }

    /// The first run shows what the clean environment is, and the second which names are read.
    std::optional<FirstRuns> run_both_ends() {
        const auto clean = run({});
        if (!clean) {
            return {};
        }
        const sandbox::Request& base = trials_.request();
        variables_ = differences(*base.caller, clean->environment, base.policy);
        search_.suspects = indices(variables_.size());
        const auto caller = run(search_.suspects, [this](const sandbox::Request& request) {
            auto read = audit::run_for_names(request);
            if (!read) {
                return sandbox::run(request); // The names are only a short cut.
            }
            search_.likely = put_first(variables_, read->names);
            return Result<sandbox::Outcome>(std::move(read->outcome));
        });
        if (!caller) {
            return {};
        }
        return FirstRuns{!clean->passed(), !caller->passed()};
    }

    std::string names(const Subset& chosen) const {
        Lines all;
        for (const std::size_t index : chosen) {
            all.push_back(variables_[index].name);
        }
        return sys::join(all, " and ");
    }

    std::string label(const Subset& restored) const {
        if (restored.empty()) {
            return "the clean environment";
        }
        if (restored.size() == variables_.size()) {
            return "your environment";
        }
        return restored.size() <= 2
                   ? names(restored) + " as yours"
                   : fmt::format("{} of {} variables as yours", restored.size(), variables_.size());
    }

    std::string replay(const Subset& restored) const {
        return trials_.replay(flags_to_restore(variables_, restored));
    }

    void present(const Cause& cause, const RunCount& clean, Lines& lines) {
        const bool needed = clean.failures > 0;
        const bool alone = cause.switches.size() == 1;
        lines.push_back(names(cause.switches) + (alone ? " decides it" : " together decide it"));
        for (const std::size_t index : cause.switches) {
            const Difference& variable = variables_[index];
            std::string detail = effect_of(variable, needed);
            if (!alone) {
                detail += ", together with " + names(without(cause.switches, {index}));
            }
            lines.push_back(fmt::format("  {}: {}", variable.name, detail));
            if (report_.diagnosis) {
                report_.diagnosis->culprits.push_back(
                    {report::CulpritKind::variable, variable.name, detail, replay(cause.switches)});
            }
        }
        lines.push_back(fmt::format("  As you have {}{}. Clean: {}.",
                                    alone ? "it: " : "them: ", cause.count.text(), clean.text()));
        lines.push_back("  Cure: " + cure_for(variables_[cause.switches.front()], needed) + ".");
        lines.push_back(fmt::format("  Replay, which {}{}",
                                    needed ? "passes: " : "fails: ", replay(cause.switches)));
    }

    Lines explain_stop(const Blame& result) {
        const std::string gap = fmt::format("the search did not finish: {}",
                                            trials_.stop_reason().value_or("it was stopped"));
        report_.add_gap(gap);
        Lines lines{fmt::format("Inconclusive after {}; {}.",
                                sys::counted(trials_.count().runs, "run"), gap)};
        for (const Cause& cause : result.causes) {
            lines.push_back("  Suspected, not confirmed: " + names(cause.switches));
            lines.push_back("  Try it: " + replay(cause.switches));
        }
        return lines;
    }

    /// Why no variable is blamed although every run was made.
    std::string explain_no_cause(const Blame& result) const {
        switch (result.kind) {
        case Blame::Kind::flaky:
            return fmt::format("the command is flaky: with one and the same environment it {}",
                               result.flaky.text());
        case Blame::Kind::too_many:
            return fmt::format(
                "the environment decides it, but through more than {} variables at once",
                search_.most);
        default:
            return fmt::format("the command fails both ways: in your environment it {}, and in the "
                               "clean one it {}",
                               result.caller.text(), result.clean.text());
        }
    }

    Result<> conclude(const Blame& result) {
        Lines lines;
        if (result.kind == Blame::Kind::found) {
            if (result.more_causes) {
                const std::string gap = "other variables flip it too, and were not searched for";
                report_.add_gap(gap);
                lines.push_back("Note: " + gap + ".");
            }
            for (const Cause& cause : result.causes) {
                present(cause, result.clean, lines);
            }
            return trials_.conclude(report::Conclusion::found, lines);
        }
        if (result.kind == Blame::Kind::passes_both_ways) {
            lines = {fmt::format("Nothing found: the command passes both in your environment and "
                                 "in the clean one ({} runs).",
                                 trials_.count().runs)};
            return trials_.conclude(report::Conclusion::none, lines);
        }
        if (result.kind == Blame::Kind::stopped) {
            return trials_.conclude(report::Conclusion::inconclusive, explain_stop(result));
        }
        const std::string reason = explain_no_cause(result);
        report_.add_gap(reason);
        lines = {"No variable is blamed; " + reason + "."};
        if (result.kind == Blame::Kind::fails_both_ways && report_.blocked.empty() &&
            trials_.request().policy.network.value == policy::Network::private_) {
            lines.emplace_back(
                "  Trials have a private network; --network host gives the real one.");
        }
        lines.push_back("  See its output: " + replay({}));
        return trials_.conclude(report::Conclusion::inconclusive, lines);
    }

    Trials trials_;
    report::Report& report_;
    Differences variables_;
    Search search_;
    std::optional<Error> error_;
};

} // namespace

Result<> why(TrialSetup setup, report::Report& report) {
    setup.investigation.hands_over_secrets = true;
    return Why(std::move(setup), report).diagnose();
}

} // namespace belljar::diagnose
