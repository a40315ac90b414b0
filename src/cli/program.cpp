#include "belljar/cli/program.hpp"

#include "belljar/cli/completion.hpp"
#include "belljar/cli/parser.hpp"
#include "belljar/cli/report_files.hpp"
#include "belljar/report/github.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/sandbox/scratch.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/interrupts.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/outputs.hpp"

#include <csignal>

namespace belljar::cli {
namespace {

template <class Step> Result<> catching(const Step& step) {
    try {
        return step();
    } catch (const std::exception& error) {
        return fail(cause_of(error));
    }
}

class Program {
public:
    explicit Program(const std::vector<std::string>& words) : line_(parse(words, invocation_)) {}

    int run() {
        if (line_.answer) {
            report::print(*line_.answer);
            return 0;
        }
        line_.verb->start_report(invocation_.report);
        if (const Result<> done = catching([&] { return execute(); }); !done) {
            report::say(done.error().message);
            invocation_.report.outcome = sandbox::Status::error;
            invocation_.report.exit_code = sandbox::exit_status::refused;
            invocation_.report.error = done.error().message;
        }
        return finish();
    }

private:
    Result<> execute() {
        // The ledgers are wanted even after a mistake, to keep the report and messages out of them.
        const Result<> loaded = load_policy();
        const Result<> guarded = guard_ledgers();
        if (line_.first_mistake) {
            return fail(line_.first_mistake->message);
        }
        if (!loaded || !guarded) {
            return loaded ? guarded : loaded;
        }
        sandbox::Scratch::sweep();
        return line_.verb->execute(invocation_);
    }

    Result<> load_policy() {
        sandbox::Request& request = invocation_.request;
        request.caller = &caller_;
        auto caller = host::this_caller();
        if (!caller) {
            return failure(caller);
        }
        caller_ = std::move(*caller);
        invocation_.flags.program = request.command.empty() ? "" : request.command[0];
        const Result<> loaded = catching([&] {
            return policy::load(caller_, invocation_.flags).map([&](policy::Policy policy) {
                request.policy = std::move(policy);
                allow_report_files(request);
            });
        });
        if (loaded) {
            return {};
        }
        const policy::Flags ledgers_only{.no_policy = true, .protect = invocation_.flags.protect};
        request.policy = policy::load(caller_, ledgers_only).value_or(policy::Policy{});
        return line_.verb->needs_policy() ? loaded : Result<>();
    }

    Result<> guard_ledgers() {
        const sandbox::Request& request = invocation_.request;
        std::vector<int> fds{STDERR_FILENO, STDOUT_FILENO, STDIN_FILENO};
        fds.insert(fds.end(), request.keep_fds.begin(), request.keep_fds.end());
        invocation_.outputs = std::make_unique<watch::Outputs>(request.policy, caller_);
        Result<> safe;
        for (auto fd = fds.begin(); fd != fds.end() && safe; ++fd) {
            safe = invocation_.outputs->check_descriptor(*fd);
            if (!safe && *fd == STDERR_FILENO) {
                const sys::Fd terminal(::open("/dev/tty", O_WRONLY | O_CLOEXEC));
                ::dup2(terminal ? terminal.get() : ::open("/dev/null", O_WRONLY), STDERR_FILENO);
            }
            stdout_is_safe_ |= safe && *fd == STDOUT_FILENO;
        }
        if (invocation_.report_path && invocation_.report_path != "-") {
            auto file = invocation_.open_output(*invocation_.report_path);
            if (!file) {
                return failure(file);
            }
            report_file_ = std::move(*file);
        }
        return safe;
    }

    Result<> write_report() const {
        if (invocation_.report_path == "-" && stdout_is_safe_) {
            return sys::write_all(STDOUT_FILENO, report::to_json(invocation_.report));
        }
        return report_file_ ? report_file_->write(report::to_json(invocation_.report)) : Result<>();
    }

    /// The step's summary is a file that GitHub's runner has made, and that steps append to.
    Result<> tell_github() const {
        const policy::Policy& policy = invocation_.request.policy;
        std::vector<report::Finding> findings =
            report::findings(invocation_.report, policy.project);
        findings.insert(findings.end(), invocation_.findings.begin(), invocation_.findings.end());
        if (stdout_is_safe_) {
            report::print(report::workflow_commands(findings, policy));
        }
        const std::string* name = caller_.variable("GITHUB_STEP_SUMMARY");
        if (name == nullptr || name->empty() || !invocation_.outputs) {
            return {};
        }
        const std::string path = sys::join_path(caller_.directory, *name);
        return invocation_.outputs->check_path(path, watch::Outputs::Use::settings)
            .and_then([&]() -> Result<> {
                const sys::Fd file(
                    ::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
                if (!file) {
                    return fail_errno("cannot write the step's summary " + path);
                }
                return sys::write_all(file.get(),
                                      report::step_summary(findings, policy, line_.entry->name,
                                                           invocation_.report.exit_code));
            });
    }

    int finish() const {
        if (const Result<> told = invocation_.format == "github" ? tell_github() : Result<>();
            !told) {
            report::say(told.error().message);
        }
        int status = invocation_.report.exit_code;
        if (const Result<> written = write_report(); !written) {
            report::say(written.error().message);
            status = status == 0 ? sandbox::exit_status::refused : status;
        }
        if (invocation_.die_by != 0) {
            sys::die_by(invocation_.die_by);
        }
        if (const sandbox::Status outcome = invocation_.report.outcome;
            line_.verb->aborts() && outcome != sandbox::Status::passed &&
            outcome != sandbox::Status::failed) {
            sys::die_by(SIGABRT);
        }
        return status;
    }

    host::Caller caller_;
    Invocation invocation_;
    CommandLine line_;
    std::optional<sys::OutputFile> report_file_;
    bool stdout_is_safe_ = false; ///< It is known to be no ledger.
};

} // namespace

Result<sys::OutputFile> Invocation::open_output(const std::string& path,
                                                watch::Outputs::Use use) const {
    if (path.empty() || (request.caller->directory.empty() && !path.starts_with('/'))) {
        return fail_errno(fmt::format("cannot write \"{}\"", path), ENOENT);
    }
    const std::string absolute = sys::join_path(request.caller->directory, path);
    return outputs->check_path(absolute, use).and_then([&] {
        return sys::OutputFile::prepare(absolute);
    });
}

const char* cause_of(const std::exception& error) {
    return dynamic_cast<const std::bad_alloc*>(&error) != nullptr
               ? "out of memory; raise the limit (ulimit -v), or give belljar less at a time"
               : error.what();
}

int run_program(const std::vector<std::string>& words) {
    if (words.size() > 1 && words.front() == "--complete") {
        report::print(complete({words.begin() + 1, words.end() - 1}, words.back()));
        return 0;
    }
    return Program(words).run();
}

} // namespace belljar::cli
