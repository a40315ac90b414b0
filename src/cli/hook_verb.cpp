#include "belljar/cli/verb.hpp"
#include "belljar/hook/agents.hpp"
#include "belljar/hook/wrap.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/runners/command.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/outputs.hpp"

#include <sys/stat.h>

namespace belljar::cli {
namespace {

/// Every agent takes this exit status of a hook as a refusal.
constexpr int refuse_command = 2;
constexpr std::size_t largest_json = 4 << 20;

std::string own_path() { return sys::read_link("/proc/self/exe").value_or("belljar"); }

bool is_on_path(const host::Caller& caller) {
    return runners::find_program("belljar", caller).has_value();
}

/// Safe on a terminal, with the lines and tabs that a here-document needs.
std::string printable_script(std::string_view script) {
    std::string text;
    for (const std::string_view line : sys::split(script, '\n')) {
        for (const std::string_view part : sys::split(line, '\t')) {
            text += sys::printable(part) + '\t';
        }
        text.back() = '\n';
    }
    return text;
}

/// Judges the tool call on standard input. Returns the exit status.
int judge_call(host::Caller caller) {
    const auto call = hook::parse_tool_call(sys::read_all(STDIN_FILENO, largest_json).value_or(""));
    const std::string* inside = caller.variable("BELLJAR");
    if (!call || (inside != nullptr && *inside == "1")) {
        return 0;
    }
    const std::string belljar = is_on_path(caller) ? "belljar" : sys::shell_quote(own_path());
    caller.directory = sys::join_path(caller.directory, call->directory);
    const auto wrapped = hook::wrap_tests(call->command, caller, belljar);
    if (!wrapped) {
        return 0;
    }
    report::say("this project runs its tests in a sandbox. Run this instead:");
    std::ignore = sys::write_all(STDERR_FILENO, printable_script(*wrapped));
    return refuse_command;
}

/// The settings are shared, so they get no path of this machine. A belljar in the project's
/// virtualenv or node_modules is not on the agent's PATH, and is named from the project's root.
std::string hook_command(const hook::Agent& agent, const std::string& project) {
    const std::string program = own_path();
    return sys::is_within(program, project)
               ? fmt::format("{}/{} hook", agent.project_root,
                             sys::shell_quote(sys::short_path(program, project)))
               : "belljar hook";
}

/// Returns whether the file lacked the hook.
Result<bool> add_to_settings(const Invocation& invocation, const hook::Agent& agent,
                             const std::string& command) {
    const std::string path = sys::join_path(invocation.request.policy.project, agent.settings_file);
    struct stat before {};
    const bool exists = ::stat(path.c_str(), &before) == 0;
    const Result<std::string> old_text = !exists ? std::string()
                                         : S_ISREG(before.st_mode)
                                             ? sys::read_file(path, largest_json)
                                             : fail("it is not a file");
    const auto new_text =
        old_text.and_then([&](const auto& text) { return hook::add_hook(agent, text, command); });
    if (!new_text) {
        return fail(fmt::format("{} is left as it is: {}", path, new_text.error().message));
    }
    if (!*new_text) {
        return false;
    }
    if (const auto allowed = invocation.outputs->check_path(path); !allowed) {
        return failure(allowed);
    }
    const std::string directory(sys::parent_path(path));
    if (::mkdir(directory.c_str(), 0777) != 0 && errno != EEXIST) {
        return fail_errno("cannot make " + directory);
    }
    // Settings may hold secrets, so the new file is never more readable than the old.
    const mode_t mask = exists ? ::umask(~before.st_mode & 0777) : 0;
    const auto written = invocation.open_output(path).and_then(
        [&](const sys::OutputFile& file) { return file.write(**new_text); });
    if (exists) {
        ::umask(mask);
    }
    return written.map([] { return true; });
}

Result<> install(const Invocation& invocation, const hook::Agent& agent) {
    const sandbox::Request& request = invocation.request;
    const std::string command = hook_command(agent, request.policy.project);
    const auto added = add_to_settings(invocation, agent, command);
    if (!added) {
        return failure(added);
    }
    const std::string path = sys::join_path(request.policy.project, agent.settings_file);
    if (!invocation.quiet) {
        report::say(fmt::format("{} {}", *added ? "added the hook to" : "the hook is already in",
                                sys::short_path(path, request.caller->directory)));
    }
    if (*added && !agent.next_step.empty()) {
        report::say(agent.next_step);
    }
    if (*added && command == "belljar hook" && !is_on_path(*request.caller)) {
        report::say("the hook does nothing until belljar is on the agent's PATH");
    }
    if (request.policy.file.empty()) {
        report::say(
            "the hook does nothing until there is a belljar.toml; `belljar init` writes one");
    }
    return {};
}

class Hook : public Verb {
public:
    std::vector<Option> options() override {
        return {{"--install", "claude|codex|gemini|cursor",
                 "Add the hook to the project's settings for this agent", store(agent_)}};
    }

    bool needs_policy() const override { return !agent_.empty(); }

    Result<> execute(Invocation& invocation) override {
        int status = 0;
        if (const hook::Agent* agent = hook::find_agent(agent_)) {
            if (auto installed = install(invocation, *agent); !installed) {
                return installed;
            }
        } else if (::isatty(STDIN_FILENO) != 0) {
            return fail("hook reads a coding agent's JSON on standard input.\n"
                        "To have an agent call it: belljar hook --install claude");
        } else {
            status = judge_call(*invocation.request.caller);
        }
        invocation.report.outcome = status == 0 ? sandbox::Status::passed : sandbox::Status::failed;
        invocation.report.exit_code = status;
        return {};
    }

private:
    std::string agent_;
};

} // namespace

std::unique_ptr<Verb> make_hook() { return std::make_unique<Hook>(); }

} // namespace belljar::cli
