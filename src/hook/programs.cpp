#include "belljar/hook/programs.hpp"

#include "belljar/hook/agents.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <sys/stat.h>

#include <algorithm>

namespace belljar::hook {
namespace {

/// Whether `word` is in a list of words with spaces between them.
bool listed(std::string_view list, std::string_view word) {
    return !word.empty() && std::ranges::count(sys::split(list, ' '), word) != 0;
}

std::string_view program_name(std::string_view word) {
    const std::string_view name = word.substr(word.rfind('/') + 1);
    return name.starts_with("python") || name.starts_with("pypy") ? "python" : name;
}

/// The place of the first word from `at` on that is neither an option nor the value of one.
std::size_t skip_options(Arguments words, std::size_t at, std::string_view valued) {
    while (at < words.size() && words[at].starts_with('-')) {
        at += listed(valued, words[at]) ? 2 : 1;
    }
    return std::min(at, words.size());
}

enum class Role { passes_on, sets_up };

struct Launcher {
    Role role;
    std::string_view names;
    std::string_view verbs;  ///< If there are any, one of them comes before the command.
    std::string_view valued; ///< The options that take the next word as their value.
    std::size_t operands = 0;
};

constexpr std::string_view uv_options =
    "--with -w --with-editable --with-requirements --from --python -p --extra --group --only-group "
    "--no-group --package --project --directory --env-file --index";
constexpr std::string_view npm_options =
    "--prefix -C --dir --cwd --workspace -w --filter -F --package -p";

constexpr Launcher launchers[] = {
    {Role::passes_on, "! { if then elif else while until do", "", ""},
    {Role::passes_on, "command exec nohup setsid time", "", "-f -o"},
    {Role::passes_on, "env", "", "-u --unset"},
    {Role::passes_on, "timeout", "", "-k -s --kill-after --signal", 1},
    {Role::passes_on, "nice ionice", "", "-c -n"},
    {Role::passes_on, "stdbuf", "", "-e -i -o"},
    {Role::passes_on, "sudo", "", "-g -u"},
    {Role::passes_on, "taskset", "", "", 1},
    {Role::passes_on, "xargs", "", "-a -d -I -L -n -P"},
    {Role::sets_up, "uv", "run", uv_options},
    {Role::sets_up, "uvx", "", uv_options},
    {Role::sets_up, "hatch pdm pipenv pipx pixi poetry rye", "run", "-C -e"},
    {Role::sets_up, "conda mamba micromamba", "run", "-n -p --name --prefix"},
    {Role::sets_up, "coverage", "run", "--source --include --omit --rcfile --data-file"},
    {Role::sets_up, "python", "", "-c -W -X"},
    {Role::sets_up, "npx bunx pnpx", "", npm_options},
    {Role::sets_up, "npm pnpm yarn", "exec dlx x", npm_options},
    {Role::sets_up, "c8 nyc cross-env valgrind xvfb-run", "", "-r -s --reporter"},
    {Role::sets_up, "bundle", "exec", ""},
};

/// The place of the command that the word at `at` launches, if it is this launcher.
std::optional<std::size_t> launched_by(const Launcher& launcher, Arguments words, std::size_t at) {
    if (!listed(launcher.names, program_name(words[at]))) {
        return std::nullopt;
    }
    if (words[at] == "command" && at + 1 < words.size() && listed("-v -V", words[at + 1])) {
        return std::nullopt;
    }
    at = skip_options(words, at + 1, launcher.valued);
    if (!launcher.verbs.empty()) {
        if (at == words.size() || !listed(launcher.verbs, words[at])) {
            return std::nullopt;
        }
        at = skip_options(words, at + 1, launcher.valued);
    }
    at += launcher.operands;
    return at < words.size() ? std::optional(at) : std::nullopt;
}

bool is_test_name(std::string_view name) {
    const std::string_view first = name.substr(0, name.find_first_of(":-_"));
    const std::string_view last = name.substr(name.find_last_of(":-_") + 1);
    return listed("test tests unittest pytest", first) || listed("test tests", last);
}

/// Empty if it is not a regular file of a likely size.
std::string read_project_file(const std::string& directory, std::string_view name) {
    constexpr std::size_t largest = 4 << 20;
    const std::string path = sys::join_path(directory, name);
    struct stat status {};
    const bool regular = ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
    return regular ? sys::read_file(path, largest).value_or("") : "";
}

/// `directory`, or the one that an option such as -C names.
std::string directory_option(Arguments command, std::string_view options, std::string directory) {
    for (std::size_t i = 1; i + 1 < command.size(); ++i) {
        if (listed(options, command[i])) {
            directory = sys::join_path(directory, command[i + 1]);
        }
    }
    return directory;
}

std::vector<std::string> operands_of(Arguments command, std::string_view valued) {
    std::vector<std::string> operands;
    for (std::size_t at = skip_options(command, 1, valued); at < command.size();
         at = skip_options(command, at + 1, valued)) {
        operands.push_back(command[at]);
    }
    return operands;
}

std::vector<ProjectScript> package_script(Arguments command, const std::string& start) {
    const std::vector<std::string> operands = operands_of(command, npm_options);
    const bool run = !operands.empty() && listed("run run-script", operands[0]);
    if (operands.size() <= std::size_t{run}) {
        return {};
    }
    const std::string name = !run && listed("t tst", operands[0]) ? "test" : operands[run ? 1 : 0];
    const bool npm = program_name(command[0]) == "npm";
    if (npm && !run && name != "test") {
        return {};
    }
    const std::string directory = directory_option(command, "--prefix -C --dir --cwd", start);
    const auto text = npm_script(read_project_file(directory, "package.json"), name);
    // The other package managers take a name that is no script for an installed program.
    return {{is_test_name(name), text.value_or(npm ? "" : name), directory}};
}

std::string make_recipe(std::string_view makefile, std::string_view target) {
    std::string recipe;
    bool wanted = false;
    for (const std::string_view line : sys::split(makefile, '\n')) {
        if (!line.starts_with('\t')) {
            wanted = listed(line.substr(0, line.find(':')), target);
        } else if (wanted) {
            const std::size_t command = std::min(line.find_first_not_of("\t @-+"), line.size());
            recipe += fmt::format("{}\n", line.substr(command));
        }
    }
    return recipe;
}

std::vector<ProjectScript> make_targets(Arguments command, const std::string& start) {
    const std::string directory = directory_option(command, "-C", start);
    std::string makefile;
    for (const char* name : {"GNUmakefile", "makefile", "Makefile"}) {
        makefile = makefile.empty() ? read_project_file(directory, name) : makefile;
    }
    std::vector<ProjectScript> scripts;
    for (const std::string& target : operands_of(command, "-C -f -I -o -W")) {
        if (!assigned_name(target)) {
            scripts.push_back({target == "check" || is_test_name(target),
                               make_recipe(makefile, target), directory});
        }
    }
    return scripts;
}

/// The values of every `commands` key, which go on in indented lines.
std::string tox_commands(std::string_view settings) {
    std::string commands;
    bool wanted = false;
    for (std::string_view line : sys::split(settings, '\n')) {
        if (!line.starts_with(' ') && !line.starts_with('\t')) {
            wanted = line.starts_with("commands");
            line.remove_prefix(line.find('=') + 1);
        }
        commands += wanted ? fmt::format("{}\n", line) : "";
    }
    return commands;
}

/// For the tools whose scripts cannot be read, and the runners that belljar does not steer.
bool is_named_as_test(Arguments command) {
    const std::string_view program = program_name(command[0]);
    const std::vector<std::string> operands = operands_of(command, "-C -f -p -x");
    if (listed("gradle gradlew just mvn mvnw ninja rake task", program)) {
        return std::ranges::any_of(operands, [](const std::string& target) {
            return is_test_name(target) || listed("check spec verify", target);
        });
    }
    if (listed("bazel deno dotnet hatch manage.py meson mix rails swift", program)) {
        return !operands.empty() && operands[0] == "test";
    }
    if (program == "cargo") {
        return operands.size() > 1 && operands[0] == "nextest" && operands[1] == "run";
    }
    return listed("gotestsum nox phpunit prove", program);
}

} // namespace

std::optional<std::string> assigned_name(const std::string& word) {
    const auto end = std::ranges::find_if_not(
        word, [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; });
    return end != word.begin() && end != word.end() && *end == '='
               ? std::optional(std::string(word.begin(), end))
               : std::nullopt;
}

Launch see_through_launchers(Arguments words) {
    Launch launch;
    bool placed = false;
    std::size_t at = 0;
    while (at < words.size()) {
        launch.belljar_place = placed ? launch.belljar_place : at;
        if (auto name = assigned_name(words[at])) {
            if (!placed) {
                launch.assigned.push_back(std::move(*name));
            }
            ++at;
            continue;
        }
        const Launcher* launcher = std::ranges::find_if(launchers, [&](const Launcher& each) {
            return launched_by(each, words, at).has_value();
        });
        if (launcher == std::end(launchers)) {
            break;
        }
        placed = placed || launcher->role == Role::sets_up;
        at = launched_by(*launcher, words, at).value_or(words.size());
    }
    launch.command.assign(words.begin() + static_cast<std::ptrdiff_t>(at), words.end());
    return launch;
}

std::vector<ProjectScript> project_scripts(Arguments command, const std::string& directory) {
    const std::string_view program = program_name(command[0]);
    if (listed("npm pnpm yarn bun", program)) {
        return package_script(command, directory);
    }
    if (listed("make gmake", program)) {
        return make_targets(command, directory);
    }
    if (program == "tox") {
        return {{true, tox_commands(read_project_file(directory, "tox.ini")), directory}};
    }
    return {{is_named_as_test(command), "", directory}};
}

} // namespace belljar::hook
