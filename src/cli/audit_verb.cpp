#include "belljar/audit/audit.hpp"
#include "belljar/cli/verb.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::cli {
namespace {

class AuditVerb : public Verb {
public:
    std::vector<Option> options() override {
        return {
            {"--inherit", "", "Pass the caller's whole environment", turn_on(settings_.inherit)},
            {"--all", "", "Also list reads of variables that the caller does not have",
             turn_on(settings_.all_names)},
            {"--check", "", "Exit with 123 if a withheld variable was read", turn_on(check_)},
            {"--findings", "", "Leave out of the report what needs no action",
             turn_on(only_findings_)},
            {"--in-place", "", "Let the writes that rules allow be real",
             turn_on(settings_.in_place)},
        };
    }

    void start_report(report::Report& report) const override { report.audit.emplace(); }

    Result<> execute(Invocation& invocation) override {
        settings_.host_network = invocation.flags.network == "host";
        const auto findings = audit::run(invocation.request, settings_);
        if (!findings) {
            return failure(findings);
        }
        const audit::Reads& reads = findings->reads;
        invocation.report.conclude(reads.outcome);
        invocation.report.audit = only_findings_ ? audit::only_findings(reads) : reads.audit;
        report::say_outcome(reads.outcome, invocation.request.policy, invocation.quiet);
        if (reads.outcome.ending != sandbox::Ending::not_executed) {
            for (const std::string& message : audit::summarise(*findings, invocation.request)) {
                report::say(message);
            }
        }
        if (reads.outcome.ending == sandbox::Ending::signalled &&
            reads.outcome.exit_code() == reads.outcome.status) {
            invocation.die_by = reads.outcome.status - sandbox::exit_status::signal_base;
        }
        return check_ && reads.outcome.passed() ? check(reads, invocation) : Result<>();
    }

private:
    static Result<> check(const audit::Reads& reads, Invocation& invocation) {
        if (reads.library_failed) {
            return fail(
                "--check has nothing to go by: the audit's library did not load\nIt needs a "
                "temporary directory that is not mounted noexec.");
        }
        std::string reason;
        if (!reads.leaks.empty()) {
            reason = "read " + sys::counted(reads.leaks.size(), "withheld variable");
        } else if (!reads.complete) {
            return fail(
                "--check cannot tell: the audit's log lost reads; audit fewer tests at a time");
        } else if (!reads.mentioned_leaks.empty()) {
            reason = "its scripts mention " +
                     sys::counted(reads.mentioned_leaks.size(), "withheld variable");
        } else if (!reads.saw_any_program) {
            reason = "none of its programs could be observed";
        } else {
            return {};
        }
        report::say("--check fails: the command passed, but " + reason);
        invocation.report.outcome = sandbox::Status::failed;
        invocation.report.exit_code = sandbox::exit_status::ledger_write;
        return {};
    }

    audit::AuditOptions settings_;
    bool check_ = false;
    bool only_findings_ = false;
};

} // namespace

std::unique_ptr<Verb> make_audit() { return std::make_unique<AuditVerb>(); }

} // namespace belljar::cli
