#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

// What the hook knows of the programs that start other programs.
namespace belljar::hook {

using Arguments = std::span<const std::string>;

/// A command line seen through its assignments and its launchers, such as timeout and uv run.
struct Launch {
    /// The program that does the work, and its arguments. Empty if nothing is started.
    std::vector<std::string> command;
    /// Before which word belljar belongs: after the launchers that merely pass a command on, and
    /// before those that set up a toolchain's environment for it.
    std::size_t belljar_place = 0;
    /// The variables that are assigned before that place.
    std::vector<std::string> assigned;
};

Launch see_through_launchers(Arguments words);

/// The NAME of NAME=VALUE.
std::optional<std::string> assigned_name(const std::string& word);

/// What a build tool or package manager is asked to run, such as the target of `make test`.
struct ProjectScript {
    bool named_as_test = false;
    std::string text; ///< Its shell commands, if they can be read from the project's files.
    std::string directory;
};

/// Empty for other programs. `directory` is where the command runs.
std::vector<ProjectScript> project_scripts(Arguments command, const std::string& directory);

} // namespace belljar::hook
