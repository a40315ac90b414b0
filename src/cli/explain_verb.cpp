#include "belljar/cli/verb.hpp"
#include "belljar/report/explanation.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/runners/hooks.hpp"

namespace belljar::cli {
namespace {

class Explain : public Verb {
public:
    Result<> execute(Invocation& invocation) override {
        runners::attach_hooks(invocation.request);
        return sandbox::rehearse(invocation.request).map([&](const sandbox::Rehearsal& rehearsal) {
            report::print(report::explain(invocation.request, rehearsal));
            invocation.report.conclude(rehearsal.outcome);
            invocation.report.command_status.reset();
        });
    }
};

} // namespace

std::unique_ptr<Verb> make_explain() { return std::make_unique<Explain>(); }

} // namespace belljar::cli
