#include "belljar/cli/verb.hpp"
#include "belljar/policy/draft.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::cli {
namespace {

class Init : public Verb {
public:
    Result<> execute(Invocation& invocation) override {
        const sandbox::Request& request = invocation.request;
        const auto path = policy::new_policy_path(request.policy);
        if (!path) {
            return failure(path);
        }
        if (const auto allowed = invocation.open_output(*path); !allowed) {
            return failure(allowed);
        }
        const policy::Draft draft{.presets = request.policy.presets};
        if (auto made = policy::create_policy_file(*path, policy::render_draft(draft)); !made) {
            return made;
        }
        if (!invocation.quiet) {
            report::say(sys::cat("wrote ", sys::short_path(*path, request.caller->directory),
                                 "\nList your ledgers under paths.protect. `belljar audit -- CMD` "
                                 "shows what the tests write."));
        }
        invocation.report.outcome = "passed";
        invocation.report.exit_code = 0;
        return {};
    }
};

} // namespace

std::unique_ptr<Verb> make_init() { return std::make_unique<Init>(); }

} // namespace belljar::cli
