#include "belljar/audit/draft.hpp"

#include "belljar/audit/dependencies.hpp"
#include "belljar/host/disk.hpp"
#include "belljar/host/git.hpp"
#include "belljar/report/advice.hpp"
#include "belljar/report/known.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <unistd.h>

#include <algorithm>

namespace belljar::audit {
namespace {

constexpr std::size_t most_comments = 200;
constexpr std::size_t most_discarded = 50;

std::string in_test(const std::optional<std::string>& test) { return test ? " in " + *test : ""; }

/// As paths relative to the project.
std::vector<std::string> ignored_dotenv_files(const policy::Policy& policy) {
    if (policy.git_top.empty()) {
        return {};
    }
    const std::string listing =
        host::ask_git(policy.git_top, {"ls-files", "-z", "--others", "--ignored",
                                       "--exclude-standard", "--directory"})
            .value_or("");
    std::vector<std::string> files;
    for (const std::string_view name : sys::split(listing, '\0')) {
        const std::string path = sys::join_path(policy.git_top, name);
        // A directory, such as a virtualenv of that name, ends in a slash.
        if (is_dotenv(name.substr(name.rfind('/') + 1)) && sys::is_within(path, policy.project)) {
            files.emplace_back(sys::short_path(path, policy.project));
        }
    }
    return files;
}

/// A flag's path starts from the working directory, and a policy's from the project.
std::string from_project(const std::string& text, const sandbox::Request& request) {
    const std::string& directory = request.caller->directory;
    return directory == request.policy.project || text.find_first_of("/~${") == 0
               ? text
               : policy::escape_glob(policy_path(directory, request)) + '/' + text;
}

/// Whether the shell has probably put one of the caller's values, other than a path, into this.
bool holds_inherited(const std::string& text, const host::Caller& caller) {
    return std::ranges::any_of(caller.environment, [&](const auto& variable) {
        const std::string& value = variable.second;
        return !value.starts_with('/') && (value.size() >= 8 ? text.find(value) != sys::npos
                                                             : value.size() > 4 && text == value);
    });
}

void add_flags(const policy::Flags& flags, const sandbox::Request& request, policy::Draft& draft) {
    const auto add = [&](const char* key, const std::string& text) {
        draft.lists[key].push_back({text, "", true});
    };
    for (const auto& [key, paths] : {std::pair("protect", &flags.protect),
                                     {"read_only", &flags.read_only},
                                     {"private", &flags.private_},
                                     {"write", &flags.write},
                                     {"show", &flags.show},
                                     {"hide", &flags.hide}}) {
        for (const std::string& path : *paths) {
            add(key, from_project(path, request));
        }
    }
    for (const std::string& address : flags.connect) {
        add("connect", address.starts_with('.') ? from_project(address, request) : address);
    }
    for (const std::string& name : flags.pass) {
        add("pass", name);
    }
    std::set<std::string> names;
    for (const std::string& text : std::vector(flags.set.rbegin(), flags.set.rend())) {
        const std::string name = text.substr(0, text.find('='));
        const std::string value = text.substr(name.size() + 1);
        if (!names.insert(name).second) {
            continue;
        }
        draft.lines["env"] +=
            holds_inherited(value, *request.caller)
                ? fmt::format("# Give --set {} to each run: its value is the caller's.\n",
                              policy::toml_key(name))
                : fmt::format("set.{} = {}\n", policy::toml_key(name), policy::toml_quote(value));
    }
    for (const auto& [key, value] :
         {std::pair("network", flags.network), {"timeout", flags.timeout}}) {
        draft.lines["run"] +=
            value ? fmt::format("{} = {}\n", key, policy::toml_quote(*value)) : "";
    }
    for (const std::string& name : flags.unset) {
        draft.notes.push_back(
            fmt::format("No key stands for --unset {}: give it to each run.", name));
    }
    draft.lists_presets = !flags.presets.empty();
}

/// A run that learns as --update-known does.
struct LearningRun {
    AuditResult audit;
    std::set<std::string> removed; ///< The paths whose last write took them away.

    const sandbox::Outcome& outcome() const { return audit.reads.outcome; }
};

Result<LearningRun> learn(sandbox::Request request) {
    std::set<std::string> removed;
    request.options.update_known = true;
    request.observers.write = [&](const std::string& path, std::string_view operation,
                                  const auto&) {
        if (operation == "unlink" || operation == "rmdir") {
            removed.insert(path);
        } else {
            removed.erase(path);
        }
    };
    return run(std::move(request), {}).map([&](AuditResult audit) {
        return LearningRun{std::move(audit), std::move(removed)};
    });
}

void add_notes(const sandbox::Outcome& outcome, const sandbox::Request& request,
               policy::Draft& draft) {
    // The arguments are left out: the shell may have put a variable's value into them.
    draft.notes.push_back("Drafted from an audit of " + request.command.front() + '.');
    if (!outcome.passed()) {
        draft.notes.emplace_back("That command failed, so it may not have shown all that it does.");
    }
    for (const Note& note : outcome.notes) {
        if (note.is_gap()) {
            draft.notes.push_back("Gap: " + note.text);
        }
    }
    std::set<std::string> paths;
    for (const watch::Attempt& write : outcome.discarded) {
        if (paths.size() < most_discarded && paths.insert(write.path).second) {
            draft.notes.push_back(fmt::format("Discarded, but real without belljar: {} {}{}",
                                              write.operation, policy_path(write.path, request),
                                              in_test(write.test)));
        }
    }
}

void add_variables(const Reads& reads, policy::Draft& draft) {
    for (const std::string& name : reads.leaks) {
        const auto read = std::ranges::find(reads.audit.reads, name, &report::Read::name);
        draft.lists["pass"].push_back(
            {name, fmt::format("would leak in: read by {}{}",
                               read->location.value_or(read->program), in_test(read->test))});
        draft.lists["ignore"].push_back({name});
    }
}

/// Whether writes to a real file beside `path`, or to its journal or lock, would fit the glob and
/// so go untold.
bool fits_real_file(const std::string& path, const std::string& glob) {
    const std::string pattern(sys::base_name(glob));
    const auto names = sys::list_directory(std::string(sys::parent_path(path)));
    for (const char* ending : {"", "-journal", "-wal", "-shm", ".lock"}) {
        const auto fits = [&](auto& name) {
            return plan::component_matches(pattern, name + ending);
        };
        if (std::ranges::any_of(names, fits)) {
            return true;
        }
    }
    return false;
}

/// Scratch files become private. All else stays blocked, and is drafted as a comment.
void add_writes(const LearningRun& learnt, const sandbox::Request& request, Drafted& result) {
    const std::string home = host::real_disk().resolve(request.caller->home).path;
    const auto globs =
        report::learnt_globs(learnt.outcome().known.added, learnt.outcome().blocked, request);
    std::set<std::string> added; // Less what belljar.known lists, and the side files of databases.
    for (const policy::KnownWrite& entry : learnt.outcome().known.added) {
        added.insert(entry.path);
    }
    std::set<std::string> drafted;
    std::set<std::string_view> made;
    for (const watch::Attempt& attempt : learnt.outcome().blocked) {
        if (!attempt.connection && ::access(attempt.path.c_str(), F_OK) != 0) {
            made.insert(attempt.path);
        }
    }
    const auto is_inside_new = [&](std::string_view path) {
        while (path != "/" && !made.contains(path = sys::parent_path(path))) {
        }
        return path != "/";
    };
    for (const watch::Attempt& attempt : learnt.outcome().blocked) {
        const std::string path = plan::spell(attempt.path, request.policy.project, home);
        const bool absent = made.contains(attempt.path);
        std::string entry = attempt.allow.empty() ? path : attempt.allow.front();
        const bool listed = attempt.known && !added.contains(path) && !added.contains(entry);
        if (!attempt.ledger || is_inside_new(attempt.path) || listed) {
            continue;
        }
        const bool just_this = !attempt.connection && (entry == path || entry == path + '/');
        entry = just_this && globs.contains(path) ? globs.at(path) : entry;
        if (!drafted.insert(entry).second) {
            continue;
        }
        const bool scratch = just_this && absent && learnt.removed.contains(attempt.path);
        if (scratch && !attempt.allow.empty() && !fits_real_file(attempt.path, entry)) {
            result.draft.lists["private"].push_back(
                {entry, "made and removed again" + in_test(attempt.test), true});
        } else if (++result.blocked <= most_comments && !attempt.allow.empty()) {
            const bool output = just_this && !scratch && report::may_be_output(attempt);
            result.draft.lists[attempt.connection ? "connect"
                               : output           ? "write"
                                                  : "private"]
                .push_back({entry, (output ? "left behind" : attempt.operation + " blocked") +
                                       in_test(attempt.test)});
        }
    }
    if (result.blocked > most_comments) {
        result.draft.notes.push_back(fmt::format("{} more paths stay blocked, and are not listed.",
                                                 result.blocked - most_comments));
    }
}

} // namespace

Result<Drafted> draft_policy(const sandbox::Request& request, const policy::Flags& flags) {
    // Whoever has written a policy has decided what to hide.
    const auto dotenv_files = request.policy.project_inferred ? ignored_dotenv_files(request.policy)
                                                              : std::vector<std::string>();
    sandbox::Request hiding = request;
    for (const std::string& file : dotenv_files) {
        hiding.policy.paths.push_back({policy::PathClass::hide,
                                       policy::escape_glob(file),
                                       request.policy.project,
                                       {policy::Layer::flag, "belljar init"}});
    }
    Drafted result{.draft = {.presets = request.policy.presets}};
    bool hide = true;
    if (!request.command.empty()) {
        auto learnt = learn(hiding);
        if (!learnt) {
            return failure(learnt);
        }
        const bool ended = learnt->outcome().ending == sandbox::Ending::exited;
        if (ended && !learnt->outcome().observed) {
            return fail("init has to watch the command's writes, and could not");
        }
        if (ended && learnt->outcome().status != 0 && !dotenv_files.empty()) {
            report::say("running the command again, to learn whether it needs the .env files");
            if (auto again = learn(request); again && again->outcome().status == 0) {
                learnt = std::move(again);
                hide = false;
            }
        }
        add_notes(learnt->outcome(), request, result.draft);
        add_variables(learnt->audit.reads, result.draft);
        add_writes(*learnt, request, result);
        result.outcome = learnt->outcome();
    }
    add_flags(flags, request, result.draft);
    for (const std::string& file : dotenv_files) {
        result.draft.lists["hide"].push_back(
            {policy::escape_glob(file),
             hide ? "ignored by git" : "ignored by git, but the command fails without it", hide});
    }
    return result;
}

} // namespace belljar::audit
