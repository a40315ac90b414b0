#include "belljar/audit/audit.hpp"
#include "belljar/cli/auditing.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::cli {
namespace {

class Audit : public Verb {
public:
    std::vector<Option> options() override {
        return {
            {"--inherit", "", "Pass the caller's whole environment", turn_on(settings_.inherit)},
            {"--all", "", "Also list reads of variables that the caller does not have",
             turn_on(settings_.all_names)},
            {"--check", "", "Exit with 123 if a withheld variable was read", turn_on(check_)},
            in_place_option(settings_),
        };
    }

    void start_report(report::Report& report) const override { report.audit.emplace(); }

    Result<> execute(Invocation& invocation) override {
        const auto findings = run_audit(invocation, settings_);
        if (!findings) {
            return failure(findings);
        }
        const audit::Reads& reads = findings->reads;
        if (reads.outcome.ending == sandbox::Ending::signalled &&
            reads.outcome.exit_code() == reads.outcome.status) {
            invocation.die_by = reads.outcome.status - sandbox::exit_status::signal_base;
        }
        if (check_ && reads.outcome.passed() && !reads.leaks.empty()) {
            report::say(fmt::format("--check fails: the command passed, but read {}",
                                    sys::counted(reads.leaks.size(), "withheld variable")));
            invocation.report.outcome = sandbox::Status::failed;
            invocation.report.exit_code = sandbox::exit_status::ledger_write;
        }
        return {};
    }

private:
    audit::AuditOptions settings_;
    bool check_ = false;
};

} // namespace

Option in_place_option(audit::AuditOptions& settings) {
    return {"--in-place", "", "Let the command's writes to the project be real",
            turn_on(settings.in_place)};
}

Result<audit::AuditResult> run_audit(Invocation& invocation, audit::AuditOptions settings) {
    settings.host_network = invocation.flags.network == "host";
    auto findings = audit::run(invocation.request, settings);
    if (!findings) {
        return findings;
    }
    const sandbox::Outcome& outcome = findings->reads.outcome;
    invocation.report.conclude(outcome);
    invocation.report.audit = findings->reads.audit;
    report::say_outcome(outcome, invocation.request.policy, invocation.quiet);
    if (outcome.ending != sandbox::Ending::not_executed) {
        for (const std::string& message : audit::summarise(*findings, invocation.request)) {
            report::say(message);
        }
    }
    return findings;
}

std::unique_ptr<Verb> make_audit() { return std::make_unique<Audit>(); }

} // namespace belljar::cli
