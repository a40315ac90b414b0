#include "belljar/hook/agents.hpp"

#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <nlohmann/json.hpp>

namespace belljar::hook {
namespace {

using Json = nlohmann::ordered_json;

// Gemini CLI replaces its variable with a quoted path before the shell sees the command.
// Cursor starts a project's hooks in its root.
constexpr Agent agents[] = {
    {"claude", ".claude/settings.json", "PreToolUse", "Bash", "\"$CLAUDE_PROJECT_DIR\""},
    {"codex", ".codex/hooks.json", "PreToolUse", "Bash", "\"$(git rev-parse --show-toplevel)\"",
     true, "Codex runs it only once you have trusted it, under /hooks."},
    {"gemini", ".gemini/settings.json", "BeforeTool", "run_shell_command", "$GEMINI_PROJECT_DIR"},
    {"cursor", ".cursor/hooks.json", "preToolUse", "Shell", ".", false},
};

/// Copying and printing a document recurse, so its depth is limited.
Result<Json> parse_json(std::string_view text, bool with_comments = false) {
    constexpr int deepest = 100;
    bool too_deep = false;
    const auto keep = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
        too_deep = too_deep || depth > deepest;
        return !too_deep;
    };
    try {
        Json document = Json::parse(text, keep, true, with_comments);
        return too_deep ? fail(fmt::format("it is nested more than {} deep", deepest))
                        : Result<Json>(std::move(document));
    } catch (const Json::exception& error) {
        // The message starts with the exception's id, and may end in text of the file's.
        const std::string_view message = error.what();
        const std::string_view reason = message.substr(message.find("] ") + 2);
        return fail(std::string(reason.substr(0, reason.find("; last read"))));
    }
}

/// Null where there is no such member.
const Json& member(const Json& object, std::string_view key) {
    static const Json none;
    const auto found = object.find(std::string(key));
    return found != object.end() ? *found : none;
}

std::string text_of(const Json& value) { return value.is_string() ? value.get<std::string>() : ""; }

/// Whether an event's entry, or one in its group, runs belljar's hook by whatever path.
bool runs_our_hook(const Json& entry) {
    const std::string command = text_of(member(entry, "command"));
    const Json& group = member(entry, "hooks");
    return std::ranges::any_of(
               std::array{"belljar hook", "belljar' hook", "belljar\" hook"},
               [&](auto call) { return command.find(call) != std::string::npos; }) ||
           std::any_of(group.begin(), group.end(), runs_our_hook);
}

/// Prints a document with the indentation and line ends of the text that it came from.
std::string print_like(const Json& document, std::string_view original) {
    const std::size_t first_key = original.find('"');
    const std::size_t line = original.rfind('\n', first_key);
    const std::string_view indent = first_key == std::string::npos || line == std::string::npos
                                        ? "  "
                                        : original.substr(line + 1, first_key - line - 1);
    const std::string text =
        document.dump(static_cast<int>(indent.size()), indent.starts_with('\t') ? '\t' : ' ');
    std::string printed;
    const bool crlf = original.find("\r\n") != std::string::npos;
    for (const std::string_view each : sys::split(text, '\n')) {
        printed += fmt::format("{}{}", each, crlf ? "\r\n" : "\n");
    }
    return printed;
}

} // namespace

std::optional<ToolCall> parse_tool_call(std::string_view json) {
    const auto call = parse_json(json);
    if (!call) {
        return std::nullopt;
    }
    const Json& input = member(*call, "tool_input");
    const std::string tool = text_of(member(*call, "tool_name"));
    // Other tools have a "command" too: Codex sends the text of a patch under that name.
    if (!tool.empty() && std::ranges::count(agents, tool, &Agent::shell_tool) == 0) {
        return std::nullopt;
    }
    ToolCall found{text_of(member(input, "command")), text_of(member(*call, "cwd"))};
    // Cursor's name for a directory of the command's own, and Gemini CLI's new and old ones.
    for (const char* key : {"working_directory", "dir_path", "directory"}) {
        if (const std::string own = text_of(member(input, key)); !own.empty()) {
            found.directory = sys::join_path(found.directory.empty() ? "." : found.directory, own);
        }
    }
    return found;
}

const Agent* find_agent(std::string_view name) {
    const Agent* found = std::ranges::find(agents, name, &Agent::name);
    return found != std::end(agents) ? found : nullptr;
}

Result<std::optional<std::string>> add_hook(const Agent& agent, std::string_view settings,
                                            const std::string& command) {
    const std::string event(agent.event);
    const Json entry =
        agent.groups_hooks
            ? Json{{"matcher", agent.shell_tool},
                   {"hooks", Json::array({{{"type", "command"}, {"command", command}}})}}
            : Json{{"command", command}, {"matcher", agent.shell_tool}};
    const auto refuse = [&](std::string_view reason) {
        return fail(fmt::format("{}\nMend that, or add this to the list hooks.{} yourself:\n{}",
                                reason, event, entry.dump()));
    };
    const bool blank = settings.find_first_not_of(" \t\r\n") == std::string_view::npos;
    auto document = parse_json(blank ? "{}" : settings, true);
    if (!document) {
        return refuse(document.error().message);
    }
    const Json& hooks = member(*document, "hooks");
    const Json& entries = member(hooks, event);
    if (!document->is_object() || !(hooks.is_null() || hooks.is_object()) ||
        !(entries.is_null() || entries.is_array())) {
        return refuse(fmt::format("it is not of the form {{\"hooks\": {{\"{}\": [...]}}}}", event));
    }
    if (std::any_of(entries.begin(), entries.end(), runs_our_hook)) {
        return std::nullopt;
    }
    if (!blank && !parse_json(settings)) {
        return refuse("it has comments, which would be lost");
    }
    if (!agent.groups_hooks) {
        document->emplace("version", 1);
    }
    (*document)["hooks"][event].push_back(entry);
    return print_like(*document, settings);
}

std::optional<std::string> npm_script(std::string_view package, const std::string& name) {
    const auto document = parse_json(package);
    const std::string script = document ? text_of(member(member(*document, "scripts"), name)) : "";
    return script.empty() ? std::nullopt : std::optional(script);
}

} // namespace belljar::hook
