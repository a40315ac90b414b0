#include "belljar/cli/program.hpp"

#include "belljar/cli/completion.hpp"
#include "belljar/cli/parser.hpp"
#include "belljar/cli/verb.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/sandbox/scratch.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/interrupts.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/outputs.hpp"

#include <fcntl.h>

#include <csignal>

namespace belljar::cli {
namespace {

const VerbEntry* find_verb(std::string_view name) {
    for (const VerbEntry& entry : verbs()) {
        if (entry.name == name) {
            return &entry;
        }
    }
    return nullptr;
}

tl::unexpected<Error> unknown_verb(const std::string& word) {
    std::vector<std::string_view> names;
    for (const VerbEntry& entry : verbs()) {
        names.push_back(entry.name);
    }
    const auto near = sys::closest(word, names);
    return fail(fmt::format("there is no verb \"{}\"{}\nTo run it as a command: belljar -- {}",
                            word, near ? "; did you mean " + *near + '?' : "", word));
}

std::string usage(const VerbEntry& entry, bool named) {
    if (named) {
        const char* command = entry.command == TakesCommand::yes        ? " -- COMMAND..."
                              : entry.command == TakesCommand::optional ? " [-- COMMAND...]"
                                                                        : "";
        return fmt::format("{}\nUsage: belljar {} [OPTIONS]{}\n", entry.summary, entry.name,
                           command);
    }
    std::vector<std::vector<std::string>> rows;
    for (const VerbEntry& each : verbs()) {
        rows.push_back({std::string(each.name), std::string(each.summary)});
    }
    return "Run tests with an allowlisted environment, private state and protected ledgers\n"
           "Usage: belljar [OPTIONS] -- COMMAND...\n"
           "       belljar VERB [OPTIONS] [-- COMMAND...]\n\nVerbs:\n" +
           report::table(rows, "  ");
}

class Program {
public:
    explicit Program(std::vector<std::string> words)
        : options_(common_options(invocation_, report_path_)) {
        choose_verb(words);
        if (entry_->command != TakesCommand::no) {
            options_.push_back({"--runner", "NAME", "Which test runner the command is",
                                store(invocation_.request.runner)});
        }
        common_ = options_.size();
        verb_ = entry_->make();
        verb_->start_report(invocation_.report);
        for (Option& option : verb_->options()) {
            options_.push_back(std::move(option));
        }
        options_.push_back({"-h,--help", "", "Show this text", turn_on(help_)});
        options_.push_back({"--version", "", "Show the version", turn_on(version_)});
        words_ = divide(words, options_);
    }

    int run() {
        const Result<> parsed = parse(words_, options_);
        if (help_ || version_) {
            report::print(help_ ? usage(*entry_, named_) + describe_options(options_)
                                : "belljar " BELLJAR_VERSION "\n");
            return 0;
        }
        // The ledgers are wanted even after a mistake, to keep the report and messages out of them.
        const Result<> loaded = load();
        const Result<> guarded = guard_ledgers();
        Result<> done = parsed;
        for (const Result<>& step : {check_command(), loaded, guarded}) {
            done = done ? step : done;
        }
        done = done.and_then([&] { return execute(); });
        if (!done) {
            report::say(done.error().message);
            invocation_.report.outcome = sandbox::Status::error;
            invocation_.report.exit_code = sandbox::exit_status::refused;
            invocation_.report.error = done.error().message;
        }
        return finish();
    }

    /// Says what could follow the words, of which `typed` is the start.
    int complete(std::string_view typed) {
        // Suggestions may depend on earlier options, as profiles do on --policy.
        std::ignore = parse(words_, options_);
        report::print(cli::complete({named_ ? entry_ : nullptr, options_, words_, typed}));
        return 0;
    }

private:
    /// Takes the verb out of the words. Common options may come before it.
    void choose_verb(std::vector<std::string>& words) {
        const Words first = divide(words, options_);
        entry_ = first.separator || first.command.empty() ? nullptr : find_verb(first.command[0]);
        named_ = entry_ != nullptr;
        if (named_) {
            words.erase(words.end() - static_cast<std::ptrdiff_t>(first.command.size()));
        } else {
            entry_ = find_verb("run");
        }
    }

    Result<> check_command() const {
        if (!named_ && !words_.separator && !words_.command.empty()) {
            return unknown_verb(words_.command[0]);
        }
        if (entry_->command == TakesCommand::yes && words_.command.empty()) {
            return fail(fmt::format("no command to run; try `belljar {}{}-- pytest`, or --help",
                                    named_ ? entry_->name : "", named_ ? " " : ""));
        }
        if (entry_->command == TakesCommand::no && !words_.command.empty()) {
            return fail(fmt::format("{} takes no command", entry_->name));
        }
        return {};
    }

    Result<> load() {
        sandbox::Request& request = invocation_.request;
        request.caller = &caller_;
        auto caller = host::this_caller();
        if (!caller) {
            return failure(caller);
        }
        caller_ = std::move(*caller);
        auto policy = policy::load(caller_, invocation_.flags);
        if (policy) {
            request.policy = std::move(*policy);
            return {};
        }
        const policy::Flags known{.no_policy = true, .protect = invocation_.flags.protect};
        request.policy = policy::load(caller_, known).value_or(policy::Policy{});
        return verb_->needs_policy() ? Result<>(failure(policy)) : Result<>();
    }

    Result<> guard_ledgers() {
        const sandbox::Request& request = invocation_.request;
        std::vector<int> fds{STDERR_FILENO, STDOUT_FILENO, STDIN_FILENO};
        fds.insert(fds.end(), request.keep_fds.begin(), request.keep_fds.end());
        Result<> safe;
        for (auto fd = fds.begin(); fd != fds.end() && safe; ++fd) {
            safe = watch::check_descriptor(*fd, request.policy, caller_);
            if (!safe && *fd == STDERR_FILENO) {
                const sys::Fd terminal(::open("/dev/tty", O_WRONLY | O_CLOEXEC));
                ::dup2(terminal ? terminal.get() : ::open("/dev/null", O_WRONLY), STDERR_FILENO);
            }
        }
        if (report_path_ && report_path_ != "-") {
            auto file = invocation_.open_output(*report_path_);
            if (!file) {
                return failure(file);
            }
            report_file_ = std::move(*file);
        }
        return safe;
    }

    Result<> execute() {
        invocation_.request.command = words_.command;
        for (const Words::Use& use : words_.options) {
            const std::string_view name = use.option->name;
            if (use.option < &options_[common_] && name != "--report" && name != "--keep" &&
                name != "--quiet") {
                auto& flags = invocation_.replay_flags;
                flags.insert(flags.end(), use.words.begin(), use.words.end());
            }
        }
        sandbox::Scratch::sweep();
        return verb_->execute(invocation_);
    }

    int finish() const {
        int status = invocation_.report.exit_code;
        if (report_file_ || report_path_ == "-") {
            const std::string json = report::to_json(invocation_.report);
            if (const auto written =
                    report_file_ ? report_file_->write(json) : sys::write_all(STDOUT_FILENO, json);
                !written) {
                report::say(written.error().message);
                status = status == 0 ? sandbox::exit_status::refused : status;
            }
        }
        if (invocation_.die_by != 0) {
            sys::die_by(invocation_.die_by);
        }
        if (const sandbox::Status outcome = invocation_.report.outcome;
            verb_->aborts() && outcome != sandbox::Status::passed &&
            outcome != sandbox::Status::failed) {
            sys::die_by(SIGABRT);
        }
        return status;
    }

    host::Caller caller_;
    Invocation invocation_;
    std::optional<std::string> report_path_;
    std::optional<sys::OutputFile> report_file_;
    std::vector<Option> options_;
    std::size_t common_ = 0; ///< How many of them every verb has.
    const VerbEntry* entry_ = nullptr;
    std::unique_ptr<Verb> verb_;
    Words words_;
    bool named_ = false;
    bool help_ = false;
    bool version_ = false;
};

} // namespace

Result<sys::OutputFile> Invocation::open_output(const std::string& path) const {
    if (path.empty() || (request.caller->directory.empty() && !path.starts_with('/'))) {
        return fail_errno(fmt::format("cannot write \"{}\"", path), ENOENT);
    }
    const std::string absolute = sys::join_path(request.caller->directory, path);
    return watch::check_output(absolute, request.policy, *request.caller).and_then([&] {
        return sys::OutputFile::prepare(absolute);
    });
}

int run_program(std::vector<std::string> words) {
    if (words.size() > 1 && words.front() == "--complete") {
        return Program({words.begin() + 1, words.end() - 1}).complete(words.back());
    }
    return Program(std::move(words)).run();
}

} // namespace belljar::cli
