#include "belljar/policy/draft.hpp"

#include "belljar/policy/search.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <sys/stat.h>

#include <cstdio>

namespace belljar::policy {
namespace {

std::string list(std::string_view key, const std::vector<DraftEntry>& entries,
                 std::string_view example) {
    if (entries.empty()) {
        return fmt::format("# {} = [{}]\n", key, example);
    }
    std::string text = fmt::format("{} = [\n", key);
    for (const DraftEntry& entry : entries) {
        text += fmt::format("{}{},{}{}\n", entry.active ? "    " : "    # ", toml_quote(entry.text),
                            entry.comment.empty() ? "" : "  # ", sys::printable(entry.comment));
    }
    return text + "]\n";
}

std::string heading(const Draft& draft) {
    std::string text = "# What tests may see and change under belljar. Every key is optional.\n"
                       "# `belljar explain` shows the result; belljar.toml(5) is the reference.\n";
    for (const std::string& note : draft.notes) {
        text += fmt::format("# {}\n", sys::printable(note));
    }
    std::vector<std::string> presets;
    presets.reserve(draft.presets.size());
    for (const std::string& preset : draft.presets) {
        presets.push_back(toml_quote(preset));
    }
    text += "# Any write or connection that is not listed here is blocked, and fails its test.\n"
            "version = 1\n";
    return fmt::format("{}\n# Toolchains are detected from the project's files unless "
                       "they are listed.\n# presets = [{}]\n",
                       text, sys::join(presets, ", "));
}

std::string allowed_paths(const Draft& draft) {
    return "[paths]\n# Tests may really write only these, and their toolchain's outputs.\n" +
           list("write", draft.write, R"("reports/")") +
           "# Writes to these succeed, and change nothing real.\n" +
           list("private", draft.private_, R"("var/run/", "tests/tmp_*")") +
           "# These look absent.\n" + list("hide", draft.hide, R"(".env")") +
           "# HOME is empty but for toolchains and these.\n" +
           list("show", {}, R"("~/.config/mytool/")") +
           "\n[run]\n# Tests reach their own listeners, and only these besides.\n" +
           list("connect", draft.connect, R"("localhost:5432")");
}

tl::unexpected<Error> already_there(const std::string& path) {
    return fail(fmt::format("{} already exists, and init never overwrites.\nEdit it, or move it "
                            "away and run init again.",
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

std::string escape_glob(std::string_view path) {
    std::string text;
    for (; !path.empty(); path.remove_prefix(1)) {
        const char next = path.front();
        const bool special = next == '*' || next == '?' || next == '[' || path.starts_with("${");
        text += special ? std::string{'[', next, ']'} : std::string{next};
    }
    return text;
}

std::string render_draft(const Draft& draft) {
    return heading(draft) +
           "\n[env]\n# The environment starts empty. These are passed on from the caller, if "
           "set.\n" +
           list("pass", draft.pass, R"("DATABASE_URL", "FIXTURE_*")") +
           "# These get a fixed value. {tmp} and {state} are new, empty directories.\n"
           "# set = { ALERT_LEDGER = \"{state}/alerts.jsonl\" }\n\n" +
           allowed_paths(draft) +
           "# timeout = \"10m\"\n\n[audit]\n"
           "# These stay withheld, but `belljar audit --check` accepts that tests read them.\n" +
           list("ignore", draft.audit_ignore, R"("NO_COLOR")");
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
