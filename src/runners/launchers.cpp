#include "belljar/runners/launchers.hpp"

#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::runners {
namespace {

constexpr auto passes_on = LauncherRole::passes_on;
constexpr auto sets_up = LauncherRole::sets_up;
constexpr auto interprets = LauncherRole::interprets;

struct Launcher {
    LauncherRole role;
    std::string_view names;
    std::string_view verbs;   ///< If there are any, one of them comes before the command.
    std::string_view valued;  ///< The options that take the next word as their value.
    std::size_t operands = 0; ///< The words of its own between those and the command.
    std::string_view only;    ///< If there are any, the command is one of these.
};

constexpr std::string_view uv_options =
    "--with -w --with-editable --with-requirements --from --python -p --extra --group --only-group "
    "--no-group --package --project --directory --env-file --index";

constexpr Launcher launchers[] = {
    {passes_on, "command exec nohup setsid time", "", "-f -o"},
    {passes_on, "env", "", "-u --unset -C --chdir"},
    {passes_on, "timeout", "", "-k -s --kill-after --signal", 1},
    {passes_on, "nice ionice", "", "-c -n"},
    {passes_on, "stdbuf", "", "-e -i -o"},
    {passes_on, "sudo", "", "-g -u"},
    {passes_on, "taskset chrt", "", "", 1},
    {passes_on, "flock", "", "-w -E --wait --timeout --conflict-exit-code", 1},
    {passes_on, "xargs", "", "-a -d -I -L -n -P"},
    {passes_on, "git", "bisect", "-C -c", 1},
    {sets_up, "uv", "run", uv_options},
    {sets_up, "uvx", "", uv_options},
    {sets_up, "hatch pdm pipenv pipx pixi poetry rye", "run", "-C -e --environment"},
    {sets_up, "conda mamba micromamba", "run", "-n -p --name --prefix"},
    {sets_up, "mise", "exec x", "-C --cd -E --env"},
    {sets_up, "direnv", "exec", "", 1},
    {sets_up, "coverage", "run", "--source --include --omit --rcfile --data-file"},
    {sets_up, "npx bunx pnpx", "", npm_options},
    {sets_up, "npm pnpm yarn", "exec dlx x", npm_options},
    {sets_up, "pnpm yarn", "", npm_options, 0, "jest vitest mocha playwright"},
    {sets_up, "c8 nyc", "", "-r --reporter --require"},
    {sets_up, "cross-env valgrind", "", ""},
    {sets_up, "xvfb-run", "", "-e -f -n -s -w"},
    {sets_up, "qemu-user", "", "-L -E -U -cpu"},
    {sets_up, "bundle", "exec", ""},
    {interprets, "node", "", "-r --require --import --loader -C --conditions -e --eval -p --print"},
};

/// The place of the command, if the words after `at` are as this launcher wants them.
std::optional<std::size_t> command_of(const Launcher& launcher, Arguments words, std::size_t at) {
    const std::string_view name = sys::base_name(words[at]);
    const auto is = [&](std::string_view list) {
        return at < words.size() && listed(list, words[at]);
    };
    if (!listed(launcher.names, name.starts_with("qemu-") ? "qemu-user" : name)) {
        return std::nullopt;
    }
    at = skip_options(words, at + 1, launcher.valued);
    if (!launcher.verbs.empty()) {
        if (!is(launcher.verbs)) {
            return std::nullopt;
        }
        at = skip_options(words, at + 1, launcher.valued);
    }
    if (name == "git" && !is("run")) {
        return std::nullopt;
    }
    if (name == "mise") { // Its own operands are tools, and "--" ends them.
        const auto end =
            std::find(words.begin() + static_cast<std::ptrdiff_t>(at) - 1, words.end(), "--");
        at = end - words.begin() + 1;
    }
    at += launcher.operands;
    while (at < words.size() && assigned_name(words[at])) {
        ++at;
    }
    const bool found = at < words.size() && !words[at].starts_with('-') &&
                       (launcher.only.empty() || is(launcher.only));
    return found ? std::optional(at) : std::nullopt;
}

/// The script or module that a Python's arguments name.
std::optional<Launched> python_operand(Arguments words, std::size_t index) {
    for (; index < words.size(); ++index) {
        const std::string_view word = words[index];
        if (!word.starts_with('-')) {
            return Launched{interprets, index, word};
        }
        const std::size_t valued = word.starts_with("--") ? word.npos : word.find_first_of("cmWX");
        if (valued == word.npos) {
            continue;
        }
        std::string_view value = word.substr(valued + 1);
        if (value.empty() && ++index < words.size()) {
            value = words[index];
        }
        if (word[valued] == 'c' || value.empty()) {
            break;
        }
        if (word[valued] == 'm') {
            return Launched{interprets, index, value};
        }
    }
    return std::nullopt;
}

/// With these options the program does the work itself, or only describes the command.
bool starts_nothing(Arguments command) {
    const std::string_view name = sys::base_name(command[0]);
    const std::string_view options = name == "command" ? "-v -V"
                                     : name == "node"  ? "--run -e --eval -p --print -c --check"
                                                       : "";
    return (command.size() > 1 && listed(options, command[1])) ||
           (name == "node" && std::ranges::count(command, "--test") != 0);
}

} // namespace

std::optional<Launched> launched_by(Arguments words, std::size_t at) {
    if (is_python(words[at])) {
        return python_operand(words, at + 1);
    }
    if (starts_nothing(words.subspan(at))) {
        return std::nullopt;
    }
    for (const Launcher& launcher : launchers) {
        if (const auto position = command_of(launcher, words, at)) {
            return Launched{launcher.role, *position, words[*position]};
        }
    }
    return std::nullopt;
}

std::size_t skip_options(Arguments words, std::size_t at, std::string_view valued) {
    while (at < words.size() && words[at].starts_with('-')) {
        at += listed(valued, words[at]) ? 2 : 1;
    }
    return std::min(at, words.size());
}

bool listed(std::string_view list, std::string_view word) {
    return !word.empty() && list.find(word) != list.npos &&
           std::ranges::count(sys::split(list, ' '), word) != 0;
}

std::optional<std::string> assigned_name(const std::string& word) {
    const auto end = std::ranges::find_if_not(
        word, [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; });
    return end != word.begin() && end != word.end() && *end == '='
               ? std::optional(std::string(word.begin(), end))
               : std::nullopt;
}

bool is_python(std::string_view word) {
    return sys::base_name(word).starts_with("python") || sys::base_name(word).starts_with("pypy");
}

} // namespace belljar::runners
