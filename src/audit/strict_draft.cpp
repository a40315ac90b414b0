#include "belljar/audit/strict_draft.hpp"

#include "belljar/audit/dependencies.hpp"
#include "belljar/audit/scratch_globs.hpp"
#include "belljar/conditions/capture.hpp"
#include "belljar/plan/patterns.hpp"
#include "belljar/plan/rules.hpp"
#include "belljar/runners/runner.hpp"
#include "belljar/sandbox/scratch.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <sys/stat.h>

#include <algorithm>

namespace belljar::audit {
namespace {

constexpr std::size_t most_comments = 200;

/// As paths relative to the project.
std::vector<std::string> ignored_dotenv_files(const sandbox::Request& request) {
    std::vector<std::string> files;
    if (request.policy.git_top.empty()) {
        return files;
    }
    const auto listing =
        conditions::ask(request, {"git", "-C", request.policy.project, "ls-files", "-z", "--others",
                                  "--ignored", "--exclude-standard", "--directory"});
    const std::string text = listing.value_or("");
    for (const std::string_view path : sys::split(text, '\0')) {
        // A directory, such as a virtualenv of that name, ends in a slash.
        if (is_dotenv(path.substr(path.rfind('/') + 1))) {
            files.emplace_back(path);
        }
    }
    return files;
}

/// What the command may write under the policy as it is, such as the presets' outputs.
plan::PatternSet granted_paths(const sandbox::Request& request) {
    plan::PatternSet granted;
    for (const plan::Rule& rule :
         plan::expand_rules(request.policy, *request.caller, host::real_disk()).rules) {
        if (rule.kind == policy::PathClass::output || rule.kind == policy::PathClass::write) {
            granted.add(rule.file.path, rule.glob, 0);
        }
    }
    return granted;
}

/// What one run made in the project, beyond what is granted.
struct Traces {
    std::vector<NewFile> scratch; ///< It removed them again.
    std::vector<NewFile> left;
};

/// Runs the command so that it can make new files, and clears them away afterwards.
class Drafter {
public:
    explicit Drafter(const sandbox::Request& request)
        : project_(request.policy.project), granted_(granted_paths(request)) {}

    /// Calls `launch` with the changed request, and returns its result.
    template <class Launch> auto run(sandbox::Request request, Traces& traces, Launch launch) {
        NewFiles made(project_);
        request.options.drafting = true;
        request.observers.write = [&](const std::string& path, std::string_view, const auto& test) {
            made.add(path, test);
        };
        auto result = launch(std::move(request));
        ++runs_;
        traces = {};
        for (const NewFile& file : made.all()) {
            struct stat status {};
            const bool left = ::lstat(file.path.c_str(), &status) == 0;
            if (!granted_.covering(file.path)) {
                (left ? traces.left : traces.scratch).push_back(file);
            }
            // A build directory that was there before keeps its new files, which belong with the
            // rest.
            if (left && !granted_.covering(sys::parent_path(file.path))) {
                move_away(file.path);
            }
        }
        return result;
    }

    Notes notes() const {
        Notes all = notes_;
        if (kept_) {
            all.push_back(
                {Severity::notice,
                 "what the command made and left in the project is now in " + kept_->path()});
        }
        return all;
    }

private:
    void move_away(const std::string& path) {
        Result<> moved;
        if (!kept_) {
            moved = sandbox::Scratch::create(sandbox::Scratch::Kind::kept)
                        .map([&](sandbox::Scratch made) { kept_.emplace(std::move(made)); });
        }
        moved = moved.and_then([&] {
            return move_out(path, project_,
                            runs_ == 1 ? kept_->path()
                                       : fmt::format("{}/run-{}", kept_->path(), runs_));
        });
        if (!moved) {
            notes_.push_back({Severity::warning, moved.error().message});
        }
    }

    std::string project_;
    plan::PatternSet granted_;
    std::optional<sandbox::Scratch> kept_;
    Notes notes_;
    int runs_ = 0;
};

/// Adds the entries of the draft.
class Entries {
public:
    Entries(const sandbox::Request& request, StrictDraft& result)
        : request_(request), result_(result) {}

    /// A file, from before the run or left by it, that the glob would put at risk.
    std::optional<std::string> endangered_by(const ScratchGlob& glob, const Traces& traces) {
        auto [names, fresh] = names_.try_emplace(glob.directory);
        if (fresh) {
            names->second = sys::list_directory(glob.directory);
            for (const NewFile& file : traces.left) {
                if (sys::parent_path(file.path) == glob.directory) {
                    names->second.emplace_back(sys::base_name(file.path));
                }
            }
        }
        auto [known, unknown] = endangered_.try_emplace({glob.directory, glob.name});
        if (unknown) {
            known->second = endangered(glob.name, names->second);
        }
        return known->second;
    }

    void add_scratch(const ScratchGlob& glob, const Traces& traces) {
        const std::string text = rule_for(glob);
        if (const auto name = endangered_by(glob, traces)) {
            comment(result_.draft.write, text, "scratch, but too close to " + *name, glob.test);
        } else {
            result_.draft.write.push_back(
                {text, "made and removed again" + in_test(glob.test), true});
        }
    }

    void add_left(const ScratchGlob& glob) {
        comment(result_.draft.write, rule_for(glob), "left behind", glob.test);
    }

    void add_blocked(const watch::Attempt& attempt) {
        // There is no entry if a rule names it as a ledger.
        for (const std::string& entry : attempt.allow) {
            if (attempt.is_connection()) {
                comment(result_.draft.connect, entry, "reached for", attempt.test);
            } else {
                comment(result_.draft.write, entry, attempt.operation + " blocked", attempt.test);
            }
        }
    }

private:
    std::string rule_for(const ScratchGlob& glob) const {
        // A stand-in name keeps the glob's own wildcards from being escaped.
        std::string text =
            policy::escape_glob(policy_path(sys::join_path(glob.directory, "x"), request_));
        text.pop_back();
        return text + (text.empty() && glob.name.find_first_of("~{") == 0 ? "./" : "") + glob.name;
    }

    void comment(std::vector<policy::DraftEntry>& list, const std::string& text,
                 const std::string& why, const std::optional<std::string>& test) {
        if (seen_.insert(text).second && ++result_.blocked <= most_comments) {
            list.push_back({text, why + in_test(test)});
        }
    }

    const sandbox::Request& request_;
    StrictDraft& result_;
    std::map<std::string, std::vector<std::string>> names_; ///< What is in each directory.
    std::map<std::pair<std::string, std::string>, std::optional<std::string>> endangered_;
    std::set<std::string> seen_;
};

Result<AuditResult> audit_in_place(sandbox::Request request) {
    return run(std::move(request), {.in_place = true});
}

Result<conditions::Captured> run_unseen(sandbox::Request request) {
    runners::attach_hooks(request);
    return conditions::capture(std::move(request), conditions::Output::discard);
}

/// Whether the command passed, or would have but for a blocked write.
bool succeeded(const sandbox::Outcome& outcome) {
    return outcome.ending == sandbox::Ending::exited && outcome.status == 0;
}

void add_entries(const sandbox::Request& request, const Traces& first, const Traces& second,
                 StrictDraft& result) {
    Entries entries(request, result);
    const auto is_safe = [&](const ScratchGlob& glob) {
        return !entries.endangered_by(glob, first);
    };
    for (const ScratchGlob& glob : scratch_globs(first.scratch, second.scratch, is_safe)) {
        entries.add_scratch(glob, first);
    }
    for (const watch::Attempt& attempt : result.audit->reads.outcome.blocked) {
        if (attempt.ledger) {
            entries.add_blocked(attempt);
        }
    }
    // Here a name that both runs made stays as it is, numbers and all.
    for (const ScratchGlob& glob :
         scratch_globs(first.left, second.left, [](const ScratchGlob&) { return false; })) {
        entries.add_left(glob);
    }
    if (result.blocked > most_comments) {
        result.draft.notes.push_back(fmt::format("{} more paths stay blocked, and are not listed.",
                                                 result.blocked - most_comments));
    }
}

} // namespace

Result<StrictDraft> draft_strict_policy(const sandbox::Request& request,
                                        const std::function<void(std::string_view)>& tell) {
    const auto dotenv_files = ignored_dotenv_files(request);
    sandbox::Request hiding = request;
    for (const std::string& file : dotenv_files) {
        hiding.policy.paths.push_back({policy::PathClass::hide,
                                       policy::escape_glob(file),
                                       request.policy.project,
                                       {policy::Layer::flag, "belljar init"}});
    }
    StrictDraft result{.draft = {.presets = request.policy.presets}};
    bool hide = true;
    if (!request.command.empty()) {
        Drafter drafter(request);
        Traces first;
        Traces second;
        auto audit = drafter.run(hiding, first, audit_in_place);
        const auto ran = [&] {
            return audit && audit->reads.outcome.ending == sandbox::Ending::exited;
        };
        if (ran() && !dotenv_files.empty() && !succeeded(audit->reads.outcome)) {
            tell("running the command again, unseen, to learn whether it needs the .env files");
            const auto again = drafter.run(request, second, run_unseen);
            hide = !again || !succeeded(again->outcome);
            if (!hide) {
                audit = drafter.run(request, first, audit_in_place);
            }
        }
        if (ran() && hide && !(first.scratch.empty() && first.left.empty())) {
            tell("running the command again, unseen, to learn which of its files' names change");
            (void)drafter.run(hiding, second, run_unseen);
        }
        if (!audit) {
            return failure(audit);
        }
        if (ran() && !audit->reads.outcome.observed) {
            return fail("init --strict has to watch the command's writes, and could not");
        }
        result.draft = draft_policy(*audit, request);
        result.draft.protect.clear();
        result.audit = std::move(*audit);
        result.notes = drafter.notes();
        add_entries(request, first, second, result);
    }
    result.draft.strict = true;
    for (const std::string& file : dotenv_files) {
        result.draft.hide.push_back(
            {policy::escape_glob(file),
             hide ? "ignored by git" : "ignored by git, but the command fails without it", hide});
    }
    return result;
}

} // namespace belljar::audit
