#include "belljar/cli/verb.hpp"
#include "belljar/conditions/replay.hpp"
#include "belljar/each/junit.hpp"
#include "belljar/report/known.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/runners/hooks.hpp"
#include "belljar/runners/runner.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::cli {
namespace {

using sandbox::Ending;

/// Where tests run at the same time in one process, a hook names only their file. What one test
/// left running may act for another.
void suggest_each(const Invocation& invocation, const sandbox::Outcome& outcome) {
    const std::string command =
        runners::each_command(invocation.request, invocation.replay_flags, outcome.blocked);
    if (!command.empty()) {
        report::say("to name the test that wrote, run\n" + command);
    }
}

class Run : public Verb {
public:
    std::vector<Option> options() override {
        return {
            {"--condition", "NAME[=VALUE]", "Run under a condition that shake found",
             [this](const std::string& word) { return replay_.add(word); }, conditions::names},
            {"--seed", "N", "The seed for --condition",
             number(0, UINT64_MAX, [this](std::uint64_t seed) { replay_.set_seed(seed); })},
            {"--abort", "", "Die by SIGABRT where belljar would give a status of its own",
             turn_on(aborts_)},
            {"--junit", "FILE", "Write JUnit XML, with a failure for each offending test",
             store(junit_)},
            {"--update-known", "", "Rewrite belljar.known for the tests that ran",
             turn_on(updates_known_)},
        };
    }

    bool aborts() const override { return aborts_; }

    Result<> execute(Invocation& invocation) override {
        if (!junit_) {
            return run_command(invocation);
        }
        return invocation.open_output(*junit_).and_then([&](const sys::OutputFile& file) {
            // The arguments are left out: the shell may have put a variable's value into them.
            const sandbox::Request& request = invocation.request;
            const std::string name = runners::Command(request.command, *request.caller).program();
            const auto started = sys::Clock::now();
            const Result<> ran = run_command(invocation);
            const std::chrono::duration<double> took = sys::Clock::now() - started;
            if (!ran) {
                invocation.report.outcome = sandbox::Status::error;
                invocation.report.error = ran.error().message;
            }
            const Result<> written = file.write(
                each::to_junit(invocation.report, request.policy.project, name, took.count()));
            return ran ? written : ran;
        });
    }

private:
    Result<> run_command(Invocation& invocation) {
        sandbox::Request& request = invocation.request;
        const std::vector<std::string> as_typed = request.command;
        if (auto ready = updates_known_ ? report::start_updating_known(request) : Result<>();
            !ready) {
            return ready;
        }
        runners::attach_hooks(request);
        const runners::HookCheck hooks(request);
        auto outcome = replay_.run(request);
        if (!outcome) {
            return failure(outcome);
        }
        hooks.conclude(*outcome);
        request.command = as_typed;
        invocation.report.conclude(*outcome);
        report::say_outcome(*outcome, request.policy, invocation.quiet);
        if (!invocation.quiet) {
            suggest_each(invocation, *outcome);
            advise(invocation, *outcome);
        }
        if (outcome->ending == Ending::signalled && outcome->exit_code() == outcome->status) {
            invocation.die_by = outcome->status - sandbox::exit_status::signal_base;
        }
        return report::settle_known(invocation.report, request, invocation.quiet);
    }

    static void advise(const Invocation& invocation, const sandbox::Outcome& outcome) {
        const policy::Policy& policy = invocation.request.policy;
        if (outcome.result() == sandbox::Status::ledger_write && policy.file.empty() &&
            !invocation.flags.no_policy) {
            report::say(
                "there is no belljar.toml yet; `belljar init -- CMD` drafts one for these tests");
        }
    }

    std::optional<std::string> junit_;
    bool aborts_ = false;
    bool updates_known_ = false;
    conditions::Replay replay_;
};

} // namespace

std::unique_ptr<Verb> make_run() { return std::make_unique<Run>(); }

} // namespace belljar::cli
