#include "belljar/report/advice.hpp"

#include "belljar/host/caller.hpp"
#include "belljar/policy/draft.hpp"
#include "belljar/report/globs.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

namespace belljar::report {
namespace {

bool is_database(std::string_view path) {
    return path.ends_with(".db") || path.ends_with(".sqlite") || path.ends_with(".sqlite3");
}

/// SQLite makes a reader look like a writer in two ways.
std::string sqlite_advice(const std::vector<watch::Attempt>& writes) {
    bool database = false;
    bool side_files = false;
    for (const watch::Attempt& write : writes) {
        database = database || (write.operation == "write" && is_database(write.path));
        side_files = side_files || write.path.ends_with("-shm") || write.path.ends_with("-wal");
    }
    if (database) {
        return "  SQLite opens a database for writing even to read it; if the test only reads, "
               "open it read-only, or list it under paths.read_only and not paths.protect.\n";
    }
    return side_files ? "  SQLite writes -wal and -shm files even to read a WAL database; a reader "
                        "can open file:PATH?mode=ro&immutable=1, or a copy in $TMPDIR.\n"
                      : "";
}

/// What a toolchain needs to have done, where it is the toolchain that writes; or null.
const char* toolchain_step(const watch::Attempt& attempt) {
    const std::string path = attempt.path + '/';
    const auto has = [&](const char* part) { return path.find(part) != sys::npos; };
    if (attempt.program == "uv" && (has("/.venv/") || has("/uv.lock/"))) {
        return "Run `uv sync` first, without belljar.";
    }
    const bool snapshot = has("/__snapshots__/") || has(".snap/");
    return snapshot ? "To update snapshots, run belljar with `--preset snapshots`." : nullptr;
}

/// Adds an entry of env.set for each of the caller's variables that names the path or its
/// directory.
void add_settings(const std::string& path, const std::string& project, const host::Caller& caller,
                  std::set<std::string>& settings) {
    for (const auto& [name, value] : caller.environment) {
        const std::string named = sys::normal_path(sys::join_path(caller.directory, value));
        if (value.empty() || name == "PWD" || name == "OLDPWD" || name == "_" ||
            (name.ends_with("PATH") && named != path) || sys::is_within(project, named) ||
            sys::is_within(caller.home, named)) {
            continue;
        }
        if (named == path || named == sys::parent_path(path)) {
            const std::string file = named == path ? fmt::format("/{}", sys::base_name(path)) : "";
            settings.insert(fmt::format("set.{} = {}", policy::toml_key(name),
                                        policy::toml_quote("{state}" + file)));
        }
    }
}

/// Whether the address is on this machine, and was not reached by the name of another.
bool is_local(const watch::Attempt& attempt) {
    const std::string& address = attempt.path;
    return attempt.host.empty() && (address.starts_with("127.") || address.starts_with("[::1]") ||
                                    address.find_first_of("/@") == 0);
}

/// A line of TOML, or nothing.
std::string list_line(std::string_view start, const std::set<std::string>& entries) {
    constexpr std::size_t most = 12;
    std::vector<std::string> quoted;
    for (auto entry = entries.begin(); entry != entries.end() && quoted.size() < most; ++entry) {
        quoted.push_back(sys::printable(policy::toml_quote(*entry)));
    }
    return quoted.empty() ? "" : fmt::format("    {} = [{}]\n", start, sys::join(quoted, ", "));
}

/// Less those that an entry for a directory covers.
std::vector<std::string> outermost(std::vector<std::string> entries) {
    std::ranges::sort(entries);
    const auto covers = [](const std::string& first, const std::string& next) {
        return first.ends_with('/') && next.starts_with(first);
    };
    std::vector<std::string> kept;
    for (std::string& entry : entries) {
        if (kept.empty() || !covers(kept.back(), entry)) {
            kept.push_back(std::move(entry));
        }
    }
    return kept;
}

/// The cures, from the safest to the least safe.
struct Cures {
    std::set<std::string> steps;
    std::set<std::string> settings;
    std::vector<std::string> paths; ///< For `private`.
    std::set<std::string> outputs;  ///< Those of them that are new, and could be under `write`.
    std::set<std::string> addresses;

    void add(const watch::Attempt& attempt, const std::string& project,
             const host::Caller& caller) {
        if (attempt.connection) {
            steps.insert("Give the test a mock, or a server of its own.");
            if (is_local(attempt)) {
                addresses.insert(attempt.allow.begin(), attempt.allow.end());
            }
        } else if (const char* step = toolchain_step(attempt)) {
            steps.insert(step);
        } else {
            steps.insert("Point the test at $TMPDIR.");
            add_settings(attempt.path, project, caller, settings);
            paths.insert(paths.end(), attempt.allow.begin(), attempt.allow.end());
            if (attempt.allow.size() == 1 && may_be_output(attempt)) {
                outputs.insert(attempt.allow.front());
            }
        }
    }
};

} // namespace

bool may_be_output(const watch::Attempt& attempt) {
    return attempt.operation != "append" && !is_database(attempt.path) &&
           ::access(attempt.path.c_str(), F_OK) != 0;
}

std::string advice(const std::vector<watch::Attempt>& offences, const std::string& project) {
    const host::Caller caller = host::this_caller().value_or(host::Caller{});
    Cures cures;
    for (const watch::Attempt& attempt : offences) {
        cures.add(attempt, project, caller);
    }
    std::string text;
    if (!cures.settings.empty()) {
        text += "  A variable names that path. If the test goes by it, put this in belljar.toml:\n "
                "   [env]\n";
    }
    for (const std::string& setting : cures.settings) {
        text += fmt::format("    {}\n", sys::printable(setting));
    }
    text += "  " + sys::join({cures.steps.begin(), cures.steps.end()}, " ") + '\n';

    std::set<std::string> shadowed;
    std::set<std::string> real;
    bool changing = false;
    for (const auto& [path, glob] :
         globs_for(outermost(cures.paths), offences, project, caller.home)) {
        shadowed.insert(glob);
        if (glob != literal_entry(path)) {
            changing = true;
        } else if (cures.outputs.contains(path)) {
            real.insert(glob);
        }
    }
    if (!shadowed.empty() || !cures.addresses.empty()) {
        text += "  Or else allow this in belljar.toml:\n";
    }
    if (!shadowed.empty()) {
        text += "    [paths]  # Writes to private paths succeed, and change nothing real.\n" +
                list_line("private", shadowed) +
                list_line("# Only for an output that must be kept: write", real);
    }
    if (!cures.addresses.empty()) {
        text +=
            "    [run]  # Only for a server with no real data: this opens every database on it.\n" +
            list_line("connect", cures.addresses);
    }
    if (changing) {
        text += "  `belljar init -- COMMAND` gives the globs for all that these tests write.\n";
    }
    return text + sqlite_advice(offences);
}

} // namespace belljar::report
