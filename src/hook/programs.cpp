#include "belljar/hook/programs.hpp"

#include "belljar/hook/agents.hpp"
#include "belljar/host/disk.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::hook {
namespace {

using runners::assigned_name;
using runners::LauncherRole;
using runners::listed;
using runners::npm_options;
using runners::skip_options;

/// Each operand of these is a task.
constexpr std::string_view build_tools =
    "ant gradle gradlew just lein mvn mvnw ninja nx rake sbt task turbo zig";
/// The first operand of these is a task, and may follow a word such as `run`.
constexpr std::string_view task_runners =
    "artisan bazel cabal composer dart deno django django-admin dotnet dune flutter hatch inv "
    "invoke manage.py meson mise mix pdm playwright poe rails setup.py stack swift";
/// The runners that are not in belljar's catalogue.
constexpr std::string_view other_runners = "gotestsum nox pest phpunit prove";

bool is_shell(std::string_view name) { return listed("sh bash dash zsh", name); }

bool is_test_name(std::string_view name) {
    const std::string_view first = name.substr(0, name.find_first_of(":-_."));
    const std::string_view last = name.substr(name.find_last_of(":-_.") + 1);
    return listed("test tests unittest pytest", first) || listed("test tests", last);
}

/// Empty if it is not a regular file of a likely size.
std::string read_project_file(const std::string& directory, std::string_view name) {
    constexpr std::size_t largest = 4 << 20;
    const host::Resolved file = host::real_disk().resolve(sys::join_path(directory, name));
    const bool regular = file.type == host::FileType::regular;
    return regular ? sys::read_file(file.path, largest).value_or("") : "";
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
    const std::string_view program = sys::base_name(command[0]);
    std::vector<std::string> operands = operands_of(command, npm_options);
    operands.resize(2);
    const bool run = listed("run run-script", operands[0]);
    const std::string name = run                            ? operands[1]
                             : listed("t tst", operands[0]) ? "test"
                                                            : operands[0];
    if ((program == "npm" && !run && name != "test") ||
        (program == "node" && std::ranges::count(command, "--run") == 0)) {
        return {};
    }
    const std::string directory = directory_option(command, "--prefix -C --dir --cwd", start);
    const std::string text = npm_script(read_project_file(directory, "package.json"), name);
    // The other package managers take a name that is no script for an installed program.
    return {{is_test_name(name), text.empty() && program != "npm" ? name : text, directory}};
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

/// For the tools whose tasks cannot be read, so that only the name tells.
bool names_test_task(Arguments command) {
    const std::string_view program = sys::base_name(command[0]);
    std::vector<std::string> operands = operands_of(command, "-C -f -p -x --build");
    if (listed(build_tools, program) ||
        (program == "cmake" && std::ranges::count(command, "--build") != 0)) {
        return std::ranges::any_of(operands, [](const std::string& task) {
            return is_test_name(task) || listed("check spec verify", task);
        });
    }
    std::erase_if(operands, [](const std::string& word) { return word.starts_with('+'); });
    operands.resize(2);
    if (listed(task_runners, program)) {
        return is_test_name(operands[listed("r run run-script task", operands[0]) ? 1 : 0]);
    }
    if (program == "cargo") {
        return operands[0] == "t" || (operands[0] == "nextest" && listed("r run", operands[1])) ||
               (operands[0] == "xtask" && is_test_name(operands[1]));
    }
    return listed(other_runners, program);
}

/// A file that is run by its path or by an interpreter. It is a test by its name, or by its first
/// operand as in `./x.py test`, unless that is a path to work on. A shell script is also read.
ProjectScript script_file(Arguments command, const std::string& directory) {
    const auto exists = [&](const std::string& path) {
        return host::real_disk().resolve(sys::join_path(directory, path)).exists();
    };
    const std::string& file = command[0];
    const std::string_view name = sys::base_name(file);
    const std::vector<std::string> operands = operands_of(command, "");
    const bool told_to_test = !file.starts_with('/') && !operands.empty() &&
                              listed("test tests", operands[0]) && exists(file) &&
                              !exists(operands[0]);
    const bool named =
        told_to_test || names_test_task(command) ||
        (is_test_name(name.substr(0, name.rfind('.'))) && !listed("/bin/test /usr/bin/test", file));
    const bool shell = name.ends_with(".sh") || (named && name.find('.') == name.npos);
    const std::string text = shell ? read_project_file(directory, file) : "";
    return {named, text.starts_with("\177ELF") ? "" : text, directory};
}

} // namespace

Launch see_through_launchers(Arguments words) {
    Launch launch;
    std::size_t at = 0;
    while (at < words.size() && (assigned_name(words[at]) ||
                                 listed("! { if then elif else while until do", words[at]))) {
        ++at;
    }
    launch.belljar_place = at;
    bool placed = false;
    std::string_view program = at < words.size() ? words[at] : std::string_view();
    while (const auto next = at < words.size() ? runners::launched_by(words, at) : std::nullopt) {
        placed = placed || next->by != LauncherRole::passes_on;
        at = next->position;
        program = next->name;
        launch.by_toolchain = next->by != LauncherRole::passes_on;
        launch.belljar_place = placed ? launch.belljar_place : at;
    }
    for (const std::string& word : words.first(launch.belljar_place)) {
        if (auto name = assigned_name(word)) {
            launch.assigned.push_back(std::move(*name));
        }
    }
    if (at < words.size()) {
        launch.command.assign(words.begin() + static_cast<std::ptrdiff_t>(at), words.end());
        launch.command[0] = program;
    }
    return launch;
}

std::vector<ProjectScript> project_scripts(const Launch& launch, const std::string& directory) {
    const Arguments command = launch.command;
    const std::string_view program = sys::base_name(command[0]);
    if (listed("npm pnpm yarn bun node", program)) {
        return package_script(command, directory);
    }
    if (listed("make gmake", program)) {
        return make_targets(command, directory);
    }
    if (program == "tox") {
        return {{true, tox_commands(read_project_file(directory, "tox.ini")), directory}};
    }
    if (is_shell(program) || listed("perl php ruby tsx", program)) {
        const bool shell = is_shell(program);
        std::vector<std::string> words(command.begin(), command.end());
        std::erase(words, "pipefail"); // The value of -o, or of -euo.
        const Arguments script =
            Arguments(words).subspan(skip_options(words, 1, shell ? "" : "-e -E -I -r"));
        const bool only_parses = words.size() > 1 && listed(shell ? "-n" : "-c -l", words[1]);
        return {script.empty() || only_parses ? ProjectScript{} : script_file(script, directory)};
    }
    // After `pixi run` and its kin, a plain name may be one of the project's tasks.
    const bool by_path = program != command[0];
    return {launch.by_toolchain || by_path ? script_file(command, directory)
                                           : ProjectScript{names_test_task(command)}};
}

std::vector<std::string> changed_files(Arguments command) {
    const std::string_view program = sys::base_name(command[0]);
    std::vector<std::string> operands = operands_of(command, "");
    const bool in_place = std::ranges::any_of(command, [](const std::string& word) {
        return word.starts_with("--in-place") ||
               (word.starts_with('-') && !word.starts_with("--") && word.find('i') != word.npos);
    });
    const bool by_git = program == "git" && !operands.empty() && listed("mv rm", operands[0]);
    if (listed("mv rm tee truncate unlink", program) || by_git ||
        (listed("perl sed", program) && in_place)) {
        return operands;
    }
    return listed("cp install ln", program) && !operands.empty() ? std::vector{operands.back()}
                                                                 : std::vector<std::string>{};
}

std::optional<std::size_t> inline_script(Arguments command) {
    const std::string_view name = sys::base_name(command[0]);
    const auto option = std::ranges::find_if(command, [](const std::string& word) {
        return word.starts_with('-') && !word.starts_with("--") && word.find('c') != word.npos;
    });
    const std::size_t place = option - command.begin() + 1;
    return (is_shell(name) || name == "flock") && place < command.size() ? std::optional(place)
                                                                         : std::nullopt;
}

} // namespace belljar::hook
