#include "belljar/cli/verb.hpp"
#include "belljar/hook/agents.hpp"
#include "belljar/hook/project.hpp"
#include "belljar/hook/review.hpp"
#include "belljar/host/disk.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/runners/command.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/outputs.hpp"

#include <sys/stat.h>

#include <algorithm>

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

int refuse(const hook::ToolCall& call, const std::string& reason) {
    const std::string text = "belljar: " + printable_script(reason);
    std::ignore = sys::write_all(STDERR_FILENO, text);
    report::print(hook::answer(call.dialect, hook::Decision::deny, text));
    return refuse_command;
}

int ask_user(const hook::ToolCall& call, std::string_view file) {
    const std::string change =
        fmt::format("this changes {}, which decides what tests may touch", file);
    const std::string question =
        hook::answer(call.dialect, hook::Decision::ask, sys::printable("belljar: " + change));
    report::print(question);
    return question.empty()
               ? refuse(call, change + ". Show your user the change, and ask them to make it.")
               : 0;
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
    hook::Review review = hook::review_command(call->command, caller, belljar);
    if (!review.loosening.empty()) {
        return refuse(*call, fmt::format("{} would let tests do what this project's policy blocks. "
                                         "Run the command without that, and point the test at "
                                         "$TMPDIR or at a server of its own. If that cannot work, "
                                         "ask your user.",
                                         sys::join(review.loosening, ", ")));
    }
    if (review.wrapped) {
        return refuse(*call, "this project runs its tests in a sandbox. Run this instead:\n" +
                                 *review.wrapped);
    }
    review.changed.insert(review.changed.end(), call->edited.begin(), call->edited.end());
    const auto rules = std::ranges::find_if(review.changed, hook::holds_rules);
    return rules == review.changed.end() ? 0 : ask_user(*call, sys::base_name(*rules));
}

/// This belljar by a name that an upgrade keeps, if it is installed beneath `top`. pnpm's own
/// directory for it has the version in its name.
std::optional<std::string> local_program(const host::Caller& caller, const std::string& top) {
    const std::string program = own_path();
    const bool from_npm = program.find("/node_modules/") != std::string::npos;
    for (std::string place = caller.directory;
         from_npm && place != "/" && sys::is_within(place, top);
         place = std::string(sys::parent_path(place))) {
        const std::string link = place + "/node_modules/.bin/belljar";
        if (::access(link.c_str(), X_OK) == 0) {
            return link;
        }
    }
    return sys::is_within(program, top) ? std::optional(program) : std::nullopt;
}

/// The settings are shared, so they get no path of this machine, and must not stop a teammate who
/// lacks belljar. One in the checkout is not on the agent's PATH, and is named from `root`, where
/// the settings are. Codex uses the login shell, so the command suits fish too.
std::string hook_command(const hook::Agent& agent, std::string root,
                         const std::optional<std::string>& local) {
    std::string on_path = "command -v belljar >/dev/null || exit 0; exec belljar hook";
    if (!local) {
        return on_path;
    }
    std::string up = "./";
    for (; !sys::is_within(*local, root); root = std::string(sys::parent_path(root))) {
        up += "../";
    }
    return fmt::format("cd {0} && test -x {1} && exec {1} hook; {2}", agent.root,
                       sys::shell_quote(up.append(sys::short_path(*local, root))), on_path);
}

/// Returns whether the file has changed.
Result<bool> add_to_settings(const Invocation& invocation, const hook::Agent& agent,
                             const std::string& root, const std::string& command) {
    const std::string path = sys::join_path(root, agent.settings_file);
    const host::Resolved file = host::real_disk().resolve(path);
    const Result<std::string> old_text = !file.exists() ? std::string()
                                         : file.type == host::FileType::regular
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
    if (const auto allowed = invocation.outputs->check_path(path, watch::Outputs::Use::settings);
        !allowed) {
        return failure(allowed);
    }
    // What root makes in another user's checkout must stay that user's to change.
    const host::Resolved checkout = host::real_disk().resolve(root);
    const auto hand_over = [&](const std::string& made) {
        std::ignore = ::geteuid() == 0 ? ::lchown(made.c_str(), checkout.owner, checkout.group) : 0;
    };
    for (std::size_t end = root.size(); (end = path.find('/', end + 1)) != std::string::npos;) {
        const std::string directory = path.substr(0, end);
        if (::mkdir(directory.c_str(), 0777) == 0) {
            hand_over(directory);
        } else if (errno != EEXIST) {
            return fail_errno("cannot make " + directory);
        }
    }
    const auto written =
        invocation.open_output(path, watch::Outputs::Use::settings)
            .and_then([&](const sys::OutputFile& output) { return output.write(**new_text); });
    if (!file.exists()) {
        hand_over(path);
    }
    return written.map([] { return true; });
}

Result<> install(const Invocation& invocation, const hook::Agent& agent) {
    const sandbox::Request& request = invocation.request;
    const std::string& project = request.policy.project;
    const std::string& git_top = request.policy.git_top;
    // An agent may be started at the top of a monorepo, or in the project.
    std::vector<std::string> roots{sys::is_within(project, git_top) ? git_top : project};
    if (roots[0] != project && !agent.reads_git_top) {
        roots.push_back(project);
    }
    const auto local = local_program(*request.caller, roots[0]);
    bool added = false;
    for (const std::string& root : roots) {
        const auto changed =
            add_to_settings(invocation, agent, root, hook_command(agent, root, local));
        if (!changed) {
            return failure(changed);
        }
        added = added || *changed;
        if (!invocation.quiet) {
            report::say(fmt::format("{} {}",
                                    *changed ? "added the hook to" : "the hook is already in",
                                    sys::short_path(sys::join_path(root, agent.settings_file),
                                                    request.caller->directory)));
        }
    }
    if (added && !agent.next_step.empty()) {
        report::say(agent.next_step);
    }
    if (added && !local && !is_on_path(*request.caller)) {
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
        return {{"--install", "claude|codex|gemini|copilot|cursor",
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
