#include "belljar/hook/agents.hpp"

#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <nlohmann/json.hpp>

namespace belljar::hook {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view git_top = "\"$(git rev-parse --show-toplevel 2>/dev/null || pwd)\"";

// Gemini CLI replaces its variable with a quoted path before the shell sees the command.
// Cursor starts a project's hooks in its root.
constexpr Agent agents[] = {
    {"claude", ".claude/settings.json", "PreToolUse", "Bash|Edit|MultiEdit|Write",
     "\"$CLAUDE_PROJECT_DIR\""},
    {"codex", ".codex/hooks.json", "PreToolUse", "Bash|apply_patch", git_top, true, "",
     "Codex runs it only once you have trusted it, under /hooks."},
    {"gemini", ".gemini/settings.json", "BeforeTool", "run_shell_command|replace|write_file",
     "$GEMINI_PROJECT_DIR"},
    {"copilot", ".github/hooks/belljar.json", "preToolUse",
     "bash|apply_patch|create|edit|str_replace_editor", git_top, true, "bash"},
    {"cursor", ".cursor/hooks.json", "preToolUse", "Shell|Delete|Write", ".", false, "command"},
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

/// Whether a hook runs belljar's, by whatever path.
bool is_ours(const Json& hook) {
    const std::string command = text_of(member(hook, "command")) + text_of(member(hook, "bash"));
    return std::ranges::any_of(std::array{"belljar hook", "belljar' hook", "belljar\" hook"},
                               [&](auto call) { return command.find(call) != std::string::npos; });
}

/// The entries of an event, or of a group, with `entry` in place of those that are belljar's.
Json replace_ours(const Json& entries, std::optional<Json>& entry) {
    Json result = Json::array();
    for (Json each : entries) {
        bool ours = is_ours(each);
        if (const Json& group = member(each, "hooks");
            group.is_array() && std::any_of(group.begin(), group.end(), is_ours)) {
            std::optional<Json> none;
            each["hooks"] = replace_ours(group, none);
            ours = each["hooks"].empty();
        }
        if (!ours) {
            result.push_back(std::move(each));
        } else if (entry) {
            result.push_back(*std::exchange(entry, std::nullopt));
        }
    }
    return result;
}

/// Other agents also load Claude Code's settings, so only the call itself says whose it is.
Dialect dialect_of(const Json& call) {
    // Codex and Cursor would go on without asking. Gemini CLI, with no user there, would wait for
    // an answer for ever.
    if (call.contains("turn_id") || call.contains("cursor_version") ||
        text_of(member(call, "hook_event_name")) == "BeforeTool") {
        return Dialect::exit_status;
    }
    return call.contains("timestamp") ? Dialect::copilot : Dialect::claude;
}

/// The files that a patch for apply_patch names.
std::vector<std::string> patched_files(std::string_view patch) {
    std::vector<std::string> files;
    for (const std::string_view line : sys::split(patch, '\n')) {
        for (const std::string_view head :
             {"*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "}) {
            if (line.starts_with(head)) {
                files.emplace_back(sys::trim(line.substr(head.size())));
            }
        }
    }
    return files;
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
    const bool camel_case = call->contains("toolName");
    const std::string tool = text_of(member(*call, camel_case ? "toolName" : "tool_name"));
    Json input = member(*call, camel_case ? "toolArgs" : "tool_input");
    if (input.is_string()) { // Copilot sends the model's own text, which is JSON or a patch.
        input = parse_json(text_of(input)).value_or(Json{{"command", input}});
    }
    ToolCall found{
        text_of(member(input, "command")), text_of(member(*call, "cwd")), {}, dialect_of(*call)};
    const auto is_shell = [&](const Agent& agent) {
        return tool.empty() || sys::split(agent.tools, '|').front() == tool;
    };
    const auto edits = [&](const Agent& agent) {
        return std::ranges::count(sys::split(agent.tools, '|'), tool) != 0;
    };
    // A patch comes as the "command" of a tool of its own, or within a shell command.
    found.edited = patched_files(found.command + text_of(member(input, "input")));
    if (std::ranges::none_of(agents, is_shell)) {
        if (std::ranges::none_of(agents, edits) || found.command == "view") {
            return std::nullopt;
        }
        found.command.clear();
        found.edited.push_back(text_of(member(input, "file_path")) +
                               text_of(member(input, "path")));
    }
    // Cursor's name for a directory of the command's own, and Gemini CLI's new and old ones.
    for (const char* key : {"working_directory", "dir_path", "directory"}) {
        if (const std::string own = text_of(member(input, key)); !own.empty()) {
            found.directory = sys::join_path(found.directory.empty() ? "." : found.directory, own);
        }
    }
    return found;
}

std::string answer(Dialect dialect, Decision decision, const std::string& reason) {
    const bool asks = decision == Decision::ask;
    Json fields{{"permissionDecision", asks ? "ask" : "deny"},
                {"permissionDecisionReason", reason}};
    if (dialect == Dialect::claude && asks) {
        fields["hookEventName"] = "PreToolUse";
        fields = {{"hookSpecificOutput", fields}};
    } else if (dialect != Dialect::copilot) {
        return {};
    }
    return fields.dump() + '\n';
}

const Agent* find_agent(std::string_view name) {
    const Agent* found = std::ranges::find(agents, name, &Agent::name);
    return found != std::end(agents) ? found : nullptr;
}

Result<std::optional<std::string>> add_hook(const Agent& agent, std::string_view settings,
                                            const std::string& command) {
    const std::string event(agent.event);
    const bool grouped = agent.command_key.empty();
    const Json hook{{"type", "command"}, {grouped ? "command" : agent.command_key, command}};
    Json entry{{"matcher", agent.tools}};
    entry.update(grouped ? Json{{"hooks", Json::array({hook})}} : hook);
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
    std::optional<Json> unplaced(std::in_place, entry);
    Json updated = replace_ours(entries, unplaced);
    if (unplaced) {
        updated.push_back(entry);
    }
    if (updated == entries) {
        return std::nullopt;
    }
    if (!blank && !parse_json(settings)) {
        return refuse("it has comments, which would be lost");
    }
    if (!grouped) {
        document->emplace("version", 1);
    }
    (*document)["hooks"][event] = std::move(updated);
    return print_like(*document, settings);
}

std::string npm_script(std::string_view package, const std::string& name) {
    return text_of(member(member(parse_json(package).value_or(nullptr), "scripts"), name));
}

} // namespace belljar::hook
