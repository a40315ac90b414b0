#include "belljar/cli/verb.hpp"
#include "belljar/report/explanation.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/report/since.hpp"
#include "belljar/runners/hooks.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::cli {
namespace {

class Explain : public Verb {
public:
    std::vector<Option> options() override {
        return {{"--since", "REF", "List what has been loosened since this git revision; 1 if any",
                 store(since_)}};
    }

    Result<> execute(Invocation& invocation) override {
        if (since_) {
            return compare(invocation, *since_);
        }
        runners::attach_hooks(invocation.request);
        return sandbox::dry_run(invocation.request).map([&](const sandbox::Built& built) {
            report::print(report::explain(invocation.request, built));
            invocation.report.conclude(built.outcome);
            invocation.report.command_status.reset();
        });
    }

private:
    static Result<> compare(Invocation& invocation, const std::string& revision) {
        const sandbox::Request& request = invocation.request;
        auto found = report::loosened_since(revision, request.policy, *request.caller);
        if (!found) {
            return failure(found);
        }
        for (const report::Finding& finding : *found) {
            const std::string line = finding.line == 0 ? "" : fmt::format(":{}", finding.line);
            report::print(sys::printable(fmt::format(
                              "{}{}: {}", sys::short_path(finding.file, request.policy.git_top),
                              line, finding.details[0])) +
                          '\n');
        }
        if (!invocation.quiet) {
            report::say(fmt::format("{} been loosened since {}",
                                    found->empty() ? "nothing has"
                                                   : sys::counted(found->size(), "rule") +
                                                         (found->size() == 1 ? " has" : " have"),
                                    revision));
        }
        invocation.report.outcome =
            found->empty() ? sandbox::Status::passed : sandbox::Status::failed;
        invocation.report.exit_code = found->empty() ? 0 : 1;
        invocation.findings = std::move(*found);
        return {};
    }

    std::optional<std::string> since_;
};

} // namespace

std::unique_ptr<Verb> make_explain() { return std::make_unique<Explain>(); }

} // namespace belljar::cli
