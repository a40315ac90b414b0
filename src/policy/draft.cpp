#include "belljar/policy/draft.hpp"

#include "belljar/policy/search.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdio>

namespace belljar::policy {
namespace {

struct DraftKey {
    const char* table;
    const char* name;
    const char* comment;
    const char* example;
};

constexpr std::array draft_keys{
    DraftKey{"env", "pass",
             "The environment starts empty. These are passed on from the caller, if set.",
             R"("DATABASE_URL", "FIXTURE_*")"},
    DraftKey{"paths", "private", "Writes to these succeed, and change nothing real.",
             R"("var/run/", "tests/tmp_*")"},
    DraftKey{"paths", "write", "Tests may really write only these, and their toolchain's outputs.",
             R"("reports/")"},
    DraftKey{"paths", "protect", "No other key opens these.", R"("state/")"},
    DraftKey{"paths", "read_only", "A write to these is refused, but fails no test.",
             R"("vendor/")"},
    DraftKey{"paths", "hide", "These look absent.", R"(".env")"},
    DraftKey{"paths", "show", "HOME is empty but for toolchains and these.",
             R"("~/.config/mytool/")"},
    DraftKey{"run", "connect", "Tests reach their own listeners, and only these besides.",
             R"("localhost:5432")"},
    DraftKey{"audit", "ignore",
             "These stay withheld, but `belljar audit --check` accepts that tests read them.",
             R"("NO_COLOR")"},
};

std::string draft_list(const DraftKey& key, const Draft& draft, bool with_examples) {
    const auto entries = draft.lists.find(key.name);
    if (entries == draft.lists.end()) {
        return with_examples
                   ? fmt::format("# {}\n# {} = [{}]\n", key.comment, key.name, key.example)
                   : "";
    }
    std::string text = fmt::format("# {}\n{} = [\n", key.comment, key.name);
    for (const DraftEntry& entry : entries->second) {
        text += fmt::format("{}{},{}{}\n", entry.active ? "    " : "    # ", toml_quote(entry.text),
                            entry.comment.empty() ? "" : "  # ", sys::printable(entry.comment));
    }
    return text + "]\n";
}

std::string tables(const Draft& draft, bool with_examples) {
    std::string text;
    for (const std::string table : {"env", "paths", "run", "audit"}) {
        std::string body;
        for (const DraftKey& key : draft_keys) {
            body += key.table == table ? draft_list(key, draft, with_examples) : "";
        }
        if (table == "env" && with_examples) {
            body += "# These get a fixed value. {tmp} and {state} are new, empty directories.\n"
                    "# set.ALERT_LEDGER = \"{state}/alerts.jsonl\"\n";
        }
        body += draft.lines.contains(table) ? draft.lines.at(table) : "";
        text += body.empty() ? "" : fmt::format("\n[{}]\n{}", table, body);
    }
    return text;
}

std::string presets_line(const Draft& draft) {
    std::vector<std::string> presets(draft.presets.size());
    std::ranges::transform(draft.presets, presets.begin(), toml_quote);
    return fmt::format("{}presets = [{}]\n", draft.lists_presets ? "" : "# ",
                       sys::join(presets, ", "));
}

tl::unexpected<Error> already_there(const std::string& path) {
    return fail(
        fmt::format("{} already exists, and init never overwrites.\n`belljar init -- COMMAND` "
                    "prints what to add to it.",
                    path));
}

} // namespace

std::string toml_quote(std::string_view text) {
    constexpr std::string_view digits = "0123456789ABCDEF";
    std::string quoted = "\"";
    while (!text.empty()) {
        const std::size_t length = sys::utf8_length(text);
        const auto byte = static_cast<unsigned char>(text.front());
        if (byte < 0x20 || byte == 0x7F) {
            quoted += fmt::format("\\u00{}{}", digits[byte >> 4], digits[byte & 15]);
        } else if (length == 0) {
            quoted += '?';
        } else {
            quoted += fmt::format("{}{}", byte == '"' || byte == '\\' ? "\\" : "",
                                  text.substr(0, length));
        }
        text.remove_prefix(length == 0 ? 1 : length);
    }
    return quoted + '"';
}

std::string toml_key(const std::string& name) {
    const auto is_bare = [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_'; };
    return std::ranges::all_of(name, is_bare) ? name : toml_quote(name);
}

std::string escape_glob(std::string_view path) {
    std::string text;
    for (; !path.empty(); path.remove_prefix(1)) {
        const char next = path.front();
        // Besides wildcards and variables, what the loader would take for a slip of the pen.
        const bool doubted = (next == ' ' || next == ',') &&
                             (text.empty() || text.ends_with('/') || path.size() == 1);
        const bool special = std::string_view("*?[$\\").find(next) != sys::npos || doubted ||
                             path.starts_with(", ") || path.starts_with("; ");
        text += std::iscntrl(static_cast<unsigned char>(next)) != 0 || next == '{' ? "?"
                : special ? std::string{'[', next, ']'}
                          : std::string{next};
    }
    return text;
}

std::string render_draft(const Draft& draft) {
    std::string text = "# What tests may see and change under belljar. Every key is optional.\n"
                       "# `belljar explain` shows the result; belljar.toml(5) is the reference.\n";
    for (const std::string& note : draft.notes) {
        text += fmt::format("# {}\n", sys::printable(note));
    }
    return text +
           "# Any write or connection that is not listed here is blocked, and fails its test.\n"
           "version = 1\n\n"
           "# Toolchains are detected from the project's files unless they are listed.\n" +
           presets_line(draft) + tables(draft, true);
}

std::string render_additions(const Draft& draft) {
    return (draft.lists_presets ? presets_line(draft) : "") + tables(draft, false);
}

Result<std::string> new_policy_path(const Policy& policy) {
    if (!policy.file.empty() && !policy.project_inferred) {
        return already_there(policy.file);
    }
    std::string path = sys::join_path(policy.project, policy_file_name);
    struct stat entry {};
    if (::lstat(path.c_str(), &entry) == 0) {
        return already_there(path);
    }
    return path;
}

Result<> create_policy_file(const std::string& path, std::string_view text) {
    const std::string partial = fmt::format("{}.{}.new", path, ::getpid());
    // Never writable by all, whatever the umask: the search would refuse it.
    const sys::Fd fd(::open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0664));
    if (!fd) {
        return fail_errno(fmt::format("cannot write {}", path));
    }
    Result<> result = sys::write_all(fd.get(), text);
    if (!result) {
        result = fail(fmt::format("cannot write {}: {}", path, result.error().message));
    } else if (::renameat2(AT_FDCWD, partial.c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE) &&
               ::link(partial.c_str(), path.c_str()) != 0) { // NFS has only the second.
        result = errno == EEXIST ? already_there(path) : fail_errno("cannot write " + path);
    }
    ::unlink(partial.c_str());
    return result;
}

} // namespace belljar::policy
