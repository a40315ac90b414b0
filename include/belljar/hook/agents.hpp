#pragma once

#include "belljar/sys/result.hpp"

#include <optional>

// The JSON that the hook reads and writes.
namespace belljar::hook {

/// A shell command that an agent is about to run.
struct ToolCall {
    std::string command;
    std::string directory; ///< Where it would start; relative to the hook's own, or absolute.
};

std::optional<ToolCall> parse_tool_call(std::string_view json);

struct Agent {
    std::string_view name;
    std::string_view settings_file; ///< In the project.
    std::string_view event;
    std::string_view shell_tool;
    std::string_view project_root; ///< The project's directory, in a hook's shell command.
    /// Cursor lists hooks directly under the event. The others group them by matcher.
    bool groups_hooks = true;
    std::string_view next_step;
};

/// Null if there is none of that name.
const Agent* find_agent(std::string_view name);

/// The text of a settings file with the hook `command` added; nothing if it has belljar's hook.
Result<std::optional<std::string>> add_hook(const Agent& agent, std::string_view settings,
                                            const std::string& command);

/// The script of that name in the text of a package.json.
std::optional<std::string> npm_script(std::string_view package, const std::string& name);

} // namespace belljar::hook
