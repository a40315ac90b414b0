#pragma once

#include "belljar/runners/launchers.hpp"

#include <vector>

// What the hook knows of programs: which run a project's scripts, and which change files.
namespace belljar::hook {

using runners::Arguments;

/// A command line seen through its assignments and its launchers, such as timeout and uv run.
struct Launch {
    /// The program that does the work, and its arguments. Empty if nothing is started.
    std::vector<std::string> command;
    /// Before which word belljar belongs: after the launchers that merely pass a command on, and
    /// before those that set up a toolchain's environment for it.
    std::size_t belljar_place = 0;
    /// The variables that are assigned before that place.
    std::vector<std::string> assigned;
    bool by_toolchain = false; ///< The last launcher is one such as uv run or python.
};

Launch see_through_launchers(Arguments words);

/// A script file, or what a build tool is asked to run, such as the target of `make test`.
struct ProjectScript {
    bool named_as_test = false;
    std::string text; ///< Its shell commands, if they can be read from the project's files.
    std::string directory;
};

/// `directory` is where the command runs.
std::vector<ProjectScript> project_scripts(const Launch& launch, const std::string& directory);

/// The files that a command such as rm, tee or sed -i would change, as typed.
std::vector<std::string> changed_files(Arguments command);

/// The place of SCRIPT in `sh -c SCRIPT`.
std::optional<std::size_t> inline_script(Arguments command);

} // namespace belljar::hook
