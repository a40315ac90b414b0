#include "belljar/audit/strict_draft.hpp"
#include "belljar/cli/verb.hpp"
#include "belljar/policy/draft.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::cli {
namespace {

struct Drafted {
    std::optional<policy::Draft> draft; ///< None if the command did not run to its end.
    std::string next;                   ///< What the user should do now.
};

Result<Drafted> draft(Invocation& invocation) {
    const auto result = audit::draft_strict_policy(invocation.request, invocation.flags);
    if (!result) {
        return failure(result);
    }
    if (!result->audit) {
        return Drafted{result->draft, "Run the tests with `belljar -- CMD`."};
    }
    const sandbox::Outcome& outcome = result->audit->reads.outcome;
    invocation.report.conclude(outcome);
    report::say_outcome(outcome, invocation.request.policy, invocation.quiet);
    if (outcome.ending != sandbox::Ending::exited) {
        return Drafted{};
    }
    if (result->blocked > 0) {
        return Drafted{result->draft,
                       "What stays blocked is there as comments. Mend those tests,\n"
                       "or list the offences for later with `belljar run --update-known -- CMD`."};
    }
    return Drafted{result->draft, outcome.passed()
                                      ? "The command passes under it."
                                      : "The command failed. If it passes without belljar, "
                                        "`belljar why -- CMD` finds what it lacks."};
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
        const auto drafted = draft(invocation);
        if (!drafted) {
            return failure(drafted);
        }
        if (!drafted->draft) {
            report::say("no policy was written, because the command did not run to its end");
            return {};
        }
        std::string done = "belljar.toml needs nothing more";
        if (path) {
            if (auto made =
                    policy::create_policy_file(*path, policy::render_draft(*drafted->draft));
                !made) {
                return made;
            }
            done = fmt::format("wrote {}", sys::short_path(*path, request.caller->directory));
        } else if (const std::string lines = policy::render_additions(*drafted->draft);
                   !lines.empty()) {
            report::print(lines);
            done = "belljar.toml is left as it is; add the entries above to it";
        }
        if (!invocation.quiet) {
            report::say(done + '\n' + drafted->next);
        }
        invocation.report.outcome = sandbox::Status::passed;
        invocation.report.exit_code = 0;
        return {};
    }
};

} // namespace

std::unique_ptr<Verb> make_init() { return std::make_unique<Init>(); }

} // namespace belljar::cli
