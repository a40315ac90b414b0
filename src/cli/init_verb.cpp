#include "belljar/cli/auditing.hpp"
#include "belljar/policy/draft.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::cli {
namespace {

class Init : public Verb {
public:
    std::vector<Option> options() override { return {in_place_option(settings_)}; }

    Result<> execute(Invocation& invocation) override {
        const sandbox::Request& request = invocation.request;
        const auto path = policy::new_policy_path(request.policy);
        if (!path) {
            return failure(path);
        }
        if (const auto allowed = invocation.open_output(*path); !allowed) {
            return failure(allowed);
        }
        policy::Draft draft{.presets = request.policy.presets};
        std::string_view next = "List your ledgers under paths.protect. `belljar audit -- CMD` "
                                "shows what the tests write.";
        if (!request.command.empty()) {
            const auto findings = run_audit(invocation, settings_);
            if (!findings) {
                return failure(findings);
            }
            if (findings->reads.outcome.ending != sandbox::Ending::exited) {
                report::say("no policy was written, because the command did not run to its end");
                return {};
            }
            draft = audit::draft_policy(*findings, request);
            next = "What the audit found is in it, for you to decide on.";
        }
        if (auto made = policy::create_policy_file(*path, policy::render_draft(draft)); !made) {
            return made;
        }
        if (!invocation.quiet) {
            report::say(fmt::format("wrote {}\n{}",
                                    sys::short_path(*path, request.caller->directory), next));
        }
        invocation.report.outcome = sandbox::Status::passed;
        invocation.report.exit_code = 0;
        return {};
    }

private:
    audit::AuditOptions settings_;
};

} // namespace

std::unique_ptr<Verb> make_init() { return std::make_unique<Init>(); }

} // namespace belljar::cli
