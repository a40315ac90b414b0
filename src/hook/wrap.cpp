#include "belljar/hook/wrap.hpp"

#include "belljar/hook/programs.hpp"
#include "belljar/hook/shell.hpp"
#include "belljar/policy/search.hpp"
#include "belljar/runners/runner.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <climits>
#include <set>

namespace belljar::hook {
namespace {

/// Scripts may call each other in a circle, so only this many are read for one command line.
constexpr int most_scripts = 64;

/// What earlier commands have left for later ones in the same shell.
struct ShellState {
    std::string directory;
    std::set<std::string> variables; ///< Those that the command line itself has set for them.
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

/// A directory that does not exist yet keeps the name that it was given.
std::string resolve(const std::string& path) {
    char real[PATH_MAX];
    return ::realpath(path.c_str(), real) != nullptr ? real : sys::normal_path(path);
}

/// The place of SCRIPT in `sh -c SCRIPT`.
std::optional<std::size_t> inline_script(Arguments command) {
    const std::string_view name = sys::base_name(command[0]);
    const auto option = std::ranges::find_if(command, [](const std::string& word) {
        return word.starts_with('-') && !word.starts_with("--") && word.find('c') != word.npos;
    });
    const std::size_t place = option - command.begin() + 1;
    return (name == "sh" || name == "bash" || name == "dash" || name == "zsh") &&
                   place < command.size()
               ? std::optional(place)
               : std::nullopt;
}

class TestFinder {
public:
    TestFinder(host::Caller caller, std::string belljar)
        : caller_(std::move(caller)), belljar_(std::move(belljar)) {}

    TestUse read_line(std::string_view line, const ShellState& state) {
        TestUse use;
        if (const auto commands = parse_shell(line)) {
            read_list(*commands, state, use);
        }
        return use;
    }

private:
    void read_list(const std::vector<ShellCommand>& commands, ShellState state, TestUse& use) {
        for (const ShellCommand& command : commands) {
            if (!command.subshell.empty()) {
                read_list(command.subshell, state, use);
            } else if (!command.words.empty()) {
                read_command(command.words, state, use);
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
        if (program == "cd" || program == "pushd") {
            change_directory(launch.command.size() > 1 ? &typed.back() : nullptr, state);
        } else if (program == "export") {
            for (const std::string& word : launch.command) {
                if (const auto name = assigned_name(word)) {
                    state.variables.insert(*name);
                }
            }
        } else if (sys::base_name(program) == "belljar") {
            use.starts_belljar = true;
        } else if (const auto script = inline_script(launch.command)) {
            read_inline_script(typed[first + *script], typed[launch.belljar_place], launch, state,
                               use);
        } else if (runs_bare_tests(Arguments(words).subspan(launch.belljar_place), launch, state,
                                   use)) {
            use.edits.push_back(put_belljar_before(typed[launch.belljar_place], launch, state));
        }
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

    void read_inline_script(const ShellWord& script, const ShellWord& shell, const Launch& launch,
                            const ShellState& state, TestUse& use) {
        ShellState inner = state;
        inner.variables.insert(launch.assigned.begin(), launch.assigned.end());
        const TestUse inside = read_script(script.text, inner);
        use.starts_belljar = use.starts_belljar || inside.starts_belljar;
        if (!inside.edits.empty()) {
            // Quoting the script anew would change which shell expands its variables.
            use.edits.push_back(
                script.expands ? put_belljar_before(shell, launch, state)
                               : Edit{script.begin, script.end,
                                      sys::shell_quote(apply_edits(script.text, inside.edits))});
        }
    }

    TestUse read_script(std::string_view text, const ShellState& state) {
        return !text.empty() && ++scripts_read_ <= most_scripts ? read_line(text, state)
                                                                : TestUse{};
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
        for (const ProjectScript& script : project_scripts(launch.command, state.directory)) {
            const TestUse inside = read_script(script.text, {resolve(script.directory)});
            wrapped = wrapped || inside.starts_belljar;
            bare =
                bare || !inside.edits.empty() || (script.named_as_test && !inside.starts_belljar);
        }
        use.starts_belljar = use.starts_belljar || wrapped;
        host::Caller there = caller_;
        there.directory = state.directory;
        const auto is_runner = [&](Arguments words) {
            return !wrapped && runners::is_test_command({words.begin(), words.end()}, there);
        };
        return has_policy(there) && (bare || is_runner(launch.command) || is_runner(launched));
    }

    /// One that cannot be read counts: belljar will say what is wrong with it.
    static bool has_policy(const host::Caller& caller) {
        const auto file =
            policy::find_policy_file(caller, {}, policy::find_git_top(caller.directory));
        return !file || file->has_value();
    }

    /// belljar would withhold the variables that the command line sets for the tests.
    Edit put_belljar_before(const ShellWord& word, const Launch& launch,
                            const ShellState& state) const {
        std::set<std::string> names = state.variables;
        names.insert(launch.assigned.begin(), launch.assigned.end());
        std::string text = belljar_;
        for (const std::string& name : names) {
            text += " --pass " + name;
        }
        return {word.begin, word.begin, text + " -- "};
    }

    host::Caller caller_;
    std::string belljar_;
    int scripts_read_ = 0;
};

} // namespace

std::optional<std::string> wrap_tests(std::string_view line, const host::Caller& caller,
                                      const std::string& belljar) {
    TestUse use = TestFinder(caller, belljar).read_line(line, {resolve(caller.directory)});
    return use.edits.empty() ? std::nullopt
                             : std::optional(apply_edits(line, std::move(use.edits)));
}

} // namespace belljar::hook
