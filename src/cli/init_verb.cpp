#include "belljar/audit/draft.hpp"
#include "belljar/cli/verb.hpp"
#include "belljar/policy/draft.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::cli {
namespace {

/// What the user should do now.
std::string next_steps(const audit::Drafted& drafted) {
    if (!drafted.outcome) {
        return "Run the tests with `belljar -- CMD`.";
    }
    std::vector<std::string> steps;
    if (!drafted.outcome->passed()) {
        steps.emplace_back("The command failed. If it passes without belljar, `belljar why -- CMD` "
                           "finds what it lacks.");
    }
    if (std::ranges::count(drafted.outcome->blocked, watch::Tally::overflow,
                           &watch::Attempt::path) > 0) {
        steps.emplace_back("It wrote to too many paths to draft them all. Run `belljar init` on "
                           "one part of the suite at a time.");
    }
    if (drafted.blocked > 0) {
        steps.emplace_back("What stays blocked is there as comments. Mend those tests,\nor list "
                           "the offences for later with `belljar run --update-known -- CMD`.");
    }
    return steps.empty() ? "The command passes under it." : sys::join(steps, "\n");
}

/// Writes a new policy, or without a `path` prints what the existing one lacks. Says which it did.
Result<std::string> deliver(const policy::Draft& draft, const Result<std::string>& path,
                            const std::string& directory) {
    if (path) {
        return policy::create_policy_file(*path, policy::render_draft(draft)).map([&] {
            return fmt::format("wrote {}", sys::short_path(*path, directory));
        });
    }
    const std::string lines = policy::render_additions(draft);
    report::print(lines);
    return lines.empty() ? "belljar.toml needs nothing more"
                         : "belljar.toml is left as it is; add the entries above to it";
}

class Init : public Verb {
public:
    std::vector<Option> options() override {
        return {{"--in-place", "", "Has no effect: init changes nothing real",
                 [](const std::string&) { return Result<>(); }}};
    }

    Result<> execute(Invocation& invocation) override {
        const sandbox::Request& request = invocation.request;
        const auto path = policy::new_policy_path(request.policy);
        if (!path && request.command.empty()) {
            return failure(path);
        }
        if (path) {
            if (const auto allowed = invocation.open_output(*path, watch::Outputs::Use::settings);
                !allowed) {
                return failure(allowed);
            }
        }
        const auto drafted = audit::draft_policy(request, invocation.flags);
        if (!drafted) {
            return failure(drafted);
        }
        if (const auto& outcome = drafted->outcome) {
            invocation.report.conclude(*outcome);
            report::say_outcome(*outcome, request.policy, invocation.quiet);
            if (outcome->ending != sandbox::Ending::exited) {
                report::say("no policy was written, because the command did not run to its end");
                return {};
            }
        }
        return deliver(drafted->draft, path, request.caller->directory)
            .map([&](const std::string& done) {
                if (!invocation.quiet) {
                    report::say(done + '\n' + next_steps(*drafted));
                }
                invocation.report.outcome = sandbox::Status::passed;
                invocation.report.exit_code = 0;
            });
    }
};

} // namespace

std::unique_ptr<Verb> make_init() { return std::make_unique<Init>(); }

} // namespace belljar::cli
