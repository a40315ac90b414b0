#pragma once

#include "belljar/sys/result.hpp"

#include <optional>
#include <vector>

// The JSON that the hook reads and writes.
namespace belljar::hook {

/// How an agent takes an answer: as JSON on standard output, or only from the exit status.
enum class Dialect { claude, copilot, exit_status };

/// A shell command that an agent is about to run, or an edit that it is about to make.
struct ToolCall {
    std::string command;
    std::string directory; ///< Where it would start; relative to the hook's own, or absolute.
    std::vector<std::string> edited; ///< Relative to that, or absolute.
    Dialect dialect = Dialect::exit_status;
};

std::optional<ToolCall> parse_tool_call(std::string_view json);

enum class Decision { ask, deny };

/// What to print for the agent. Empty if it cannot ask its user, or needs only the exit status.
std::string answer(Dialect dialect, Decision decision, const std::string& reason);

struct Agent {
    std::string_view name;
    std::string_view settings_file;
    std::string_view event;
    std::string_view tools; ///< Its shell, then the tools that change files, with bars between.
    /// In a hook's shell command, the directory that holds the settings.
    std::string_view root;
    /// If not, it reads only the settings of the directory in which it is started.
    bool reads_git_top = false;
    /// The key of the command, for those that list hooks directly under the event. The others group
    /// them by matcher.
    std::string_view command_key;
    std::string_view next_step;
};

/// Null if there is none of that name.
const Agent* find_agent(std::string_view name);

/// The text of a settings file with `command` as belljar's only hook; nothing if it is that
/// already.
Result<std::optional<std::string>> add_hook(const Agent& agent, std::string_view settings,
                                            const std::string& command);

/// The script of that name in the text of a package.json. Empty if there is none.
std::string npm_script(std::string_view package, const std::string& name);

} // namespace belljar::hook
