#pragma once

#include "belljar/cli/option.hpp"
#include "belljar/policy/load.hpp"
#include "belljar/report/findings.hpp"
#include "belljar/sandbox/run.hpp"
#include "belljar/sys/output_file.hpp"
#include "belljar/watch/outputs.hpp"

#include <memory>

namespace belljar::cli {

/// What the common options and the policy came to.
struct Invocation {
    policy::Flags flags;
    bool quiet = false;
    std::optional<std::string> report_path;
    /// The command, the loaded policy and the common options, ready for sandbox::run.
    sandbox::Request request;
    /// The common options that were given, less --report, --keep and --quiet, for commands that
    /// replay.
    std::vector<std::string> replay_flags;
    report::Report report;
    std::string format; ///< From --format.
    /// What a verb has found that is not in the report.
    std::vector<report::Finding> findings;
    /// If a verb sets this, belljar dies by that signal once the report is written.
    int die_by = 0;
    /// Keeps descriptors and output files off the ledgers. Set once the policy is loaded.
    std::unique_ptr<watch::Outputs> outputs;

    /// A file for belljar's own output. Refuses a ledger, and a path that cannot be written.
    Result<sys::OutputFile>
    open_output(const std::string& path,
                watch::Outputs::Use use = watch::Outputs::Use::report) const;
};

class Verb {
public:
    virtual ~Verb() = default;

    /// Its own options, which store into this object.
    virtual std::vector<Option> options() { return {}; }

    /// Puts this verb's empty part into the report, before anything can fail.
    virtual void start_report(report::Report& /*report*/) const {}

    /// If not, a policy that cannot be loaded does not stop it.
    virtual bool needs_policy() const { return true; }

    /// If so, belljar dies by SIGABRT wherever the exit status would not be the command's own.
    virtual bool aborts() const { return false; }

    /// Does the work and sets the report's outcome and exit code. An error ends in status 125.
    virtual Result<> execute(Invocation& invocation) = 0;
};

enum class TakesCommand { no, optional, yes };

struct VerbEntry {
    std::string_view name;
    std::string_view summary;
    TakesCommand command;
    std::unique_ptr<Verb> (*make)();
    bool has_findings = false; ///< If so, it takes --format.
};

/// Every verb, in the order of --help.
const std::vector<VerbEntry>& verbs();

/// The options that every verb takes.
std::vector<Option> common_options(Invocation& invocation);

/// --runner, for the verbs that take a command.
Option runner_option(Invocation& invocation);

std::unique_ptr<Verb> make_run();
std::unique_ptr<Verb> make_each();
std::unique_ptr<Verb> make_audit();
std::unique_ptr<Verb> make_why();
std::unique_ptr<Verb> make_shake();
std::unique_ptr<Verb> make_explain();
std::unique_ptr<Verb> make_doctor();
std::unique_ptr<Verb> make_init();
std::unique_ptr<Verb> make_hook();

} // namespace belljar::cli
