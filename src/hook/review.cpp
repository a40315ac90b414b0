#include "belljar/hook/review.hpp"

#include "belljar/hook/programs.hpp"
#include "belljar/hook/project.hpp"
#include "belljar/hook/shell.hpp"
#include "belljar/runners/runner.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <set>

namespace belljar::hook {
namespace {

/// Scripts may call each other in a circle, so only this many are read for one command line.
constexpr int most_scripts = 64;

/// What earlier commands have left for later ones in the same shell.
struct ShellState {
    std::string directory;
    std::set<std::string> variables;      ///< Those that the command line itself has set for them.
    std::optional<std::string> activated; ///< The directory of a script that it has sourced.
    /// What the project's own scripts tell belljar, or change, is the project's business.
    bool in_project_script = false;
};

struct Edit {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::string text;
};

/// How a piece of shell runs tests.
struct TestUse {
    std::vector<Edit> edits; ///< Those that would wrap its bare test commands.
    bool starts_belljar = false;
};

std::string apply_edits(std::string_view line, std::vector<Edit> edits) {
    std::ranges::sort(edits, {}, &Edit::begin);
    std::string edited;
    std::size_t at = 0;
    for (const Edit& edit : edits) {
        edited += fmt::format("{}{}", line.substr(at, edit.begin - at), edit.text);
        at = edit.end;
    }
    return edited.append(line.substr(at));
}

class Reviewer {
public:
    Reviewer(host::Caller caller, std::string belljar)
        : caller_(std::move(caller)), belljar_(std::move(belljar)) {}

    Review review(std::string_view line) {
        if (TestUse use = read_script(line, {resolve(caller_.directory)}); !use.edits.empty()) {
            review_.wrapped = apply_edits(line, std::move(use.edits));
        }
        return std::move(review_);
    }

private:
    TestUse read_script(std::string_view text, const ShellState& state) {
        TestUse use;
        if (!text.empty() && ++scripts_read_ <= most_scripts) {
            read_list(parse_shell(text).value_or(std::vector<ShellCommand>{}), state, use);
        }
        return use;
    }

    void read_list(const std::vector<ShellCommand>& commands, ShellState state, TestUse& use) {
        for (const ShellCommand& command : commands) {
            if (!command.subshell.empty()) {
                read_list(command.subshell, state, use);
            } else if (!command.words.empty()) {
                read_command(command.words, state, use);
            } else if (!command.output.empty() && !state.in_project_script) {
                review_.changed.push_back(sys::join_path(state.directory, command.output));
            }
        }
    }

    void read_command(const std::vector<ShellWord>& typed, ShellState& state, TestUse& use) {
        std::vector<std::string> words(typed.size());
        std::ranges::transform(typed, words.begin(), &ShellWord::text);
        const Launch launch = see_through_launchers(words);
        if (launch.command.empty()) {
            return;
        }
        const std::size_t first = words.size() - launch.command.size();
        const std::string& program = launch.command[0];
        const ShellWord& start = typed[launch.belljar_place];
        ShellState own = state; // With the variables that are set for this command alone.
        own.variables.insert(launch.assigned.begin(), launch.assigned.end());
        if (program == "cd" || program == "pushd") {
            change_directory(launch.command.size() > 1 ? &typed.back() : nullptr, state);
        } else if (program == "export") {
            for (const std::string& word : launch.command) {
                if (const auto name = runners::assigned_name(word)) {
                    state.variables.insert(*name);
                }
            }
        } else if ((program == "source" || program == ".") && launch.command.size() > 1) {
            state.activated = sys::parent_path(sys::join_path(state.directory, launch.command[1]));
        } else if (sys::base_name(program) == "belljar") {
            use.starts_belljar = true;
            if (!state.in_project_script) {
                std::ranges::move(loosening_options(launch.command, caller_in(state)),
                                  std::back_inserter(review_.loosening));
            }
        } else if (const auto script = inline_script(launch.command)) {
            read_inline_script(typed[first + *script], start, own, use);
        } else if (const Arguments launched = Arguments(words).subspan(launch.belljar_place);
                   runs_bare_tests(launched, launch, state, use)) {
            const host::Caller there = caller_in(state);
            const auto policy = policy_for(launched, there);
            // The plugin would withhold the line's own variables, and some of them turn it off.
            const bool plain = own.variables.empty() && !runners::listed("env sudo", words[0]);
            if (policy && !(plain && wraps_itself(launched, *policy, there))) {
                use.edits.push_back(wrap(start, own, policy->from_argument ? policy->path : ""));
            }
        } else if (!state.in_project_script) {
            for (const std::string& file : changed_files(launch.command)) {
                review_.changed.push_back(sys::join_path(state.directory, file));
            }
        }
    }

    host::Caller caller_in(const ShellState& state) const {
        host::Caller there = caller_;
        there.directory = state.directory;
        if (state.activated) {
            there.environment["PATH"] = *state.activated;
        }
        return there;
    }

    /// A directory that only the shell could work out is taken to be in the same project.
    void change_directory(const ShellWord* target, ShellState& state) const {
        const std::string path = target != nullptr ? target->text : "~";
        if (path == "~" || path.starts_with("~/")) {
            state.directory = resolve(caller_.home + '/' + path.substr(1));
        } else if (path == "-") {
            state.directory = caller_.directory;
        } else if (!target->expands) {
            state.directory = resolve(sys::join_path(state.directory, path));
        }
    }

    void read_inline_script(const ShellWord& script, const ShellWord& shell,
                            const ShellState& state, TestUse& use) {
        const TestUse inside = read_script(script.text, state);
        use.starts_belljar = use.starts_belljar || inside.starts_belljar;
        if (!inside.edits.empty()) {
            const std::string edited = sys::shell_quote(apply_edits(script.text, inside.edits));
            // Quoting the script anew would change which shell expands its variables.
            use.edits.push_back(script.expands ? wrap(shell, state, "")
                                               : Edit{script.begin, script.end, edited});
        }
    }

    /// `launched` is the command with the launchers that set up its toolchain.
    bool runs_bare_tests(Arguments launched, const Launch& launch, const ShellState& state,
                         TestUse& use) {
        const auto only_asks = [](const auto& word) {
            return word == "--version" || word == "--help";
        };
        if (std::ranges::any_of(launch.command, only_asks)) {
            return false;
        }
        bool bare = false;
        bool wrapped = false;
        for (const ProjectScript& script : project_scripts(launch, state.directory)) {
            const TestUse inside = read_script(script.text, {.directory = resolve(script.directory),
                                                             .activated = state.activated,
                                                             .in_project_script = true});
            wrapped = wrapped || inside.starts_belljar;
            bare =
                bare || !inside.edits.empty() || (script.named_as_test && !inside.starts_belljar);
        }
        use.starts_belljar = use.starts_belljar || wrapped;
        // With no PATH, installed programs such as git are not searched for a test framework.
        return bare || (!wrapped && runners::is_test_command({launched.begin(), launched.end()},
                                                             {.directory = state.directory}));
    }

    /// Puts belljar before `word`, and has it pass the variables that the command line sets.
    Edit wrap(const ShellWord& word, const ShellState& state, const std::string& policy) const {
        std::string text =
            belljar_ + (policy.empty() ? "" : " --policy " + sys::shell_quote(policy));
        for (const std::string& name : state.variables) {
            text += " --pass " + name;
        }
        return {word.begin, word.begin, text + " -- "};
    }

    host::Caller caller_;
    std::string belljar_;
    Review review_;
    int scripts_read_ = 0;
};

} // namespace

Review review_command(std::string_view line, const host::Caller& caller,
                      const std::string& belljar) {
    return Reviewer(caller, belljar).review(line);
}

} // namespace belljar::hook
