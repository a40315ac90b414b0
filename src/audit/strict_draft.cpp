#include "belljar/audit/strict_draft.hpp"

#include "belljar/audit/dependencies.hpp"
#include "belljar/audit/scratch_globs.hpp"
#include "belljar/conditions/capture.hpp"
#include "belljar/plan/layout.hpp"
#include "belljar/runners/runner.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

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

/// What one run made in the project that no rule allows.
struct Traces {
    std::vector<NewFile> scratch; ///< It removed them again.
    std::vector<NewFile> left;
    NewFiles all{""};
};

/// Calls `launch` with the request changed so that every write succeeds, and returns its result.
template <class Launch> auto trace(sandbox::Request request, Traces& traces, Launch launch) {
    const plan::Table table =
        plan::lay_out(request.policy, *request.caller, host::real_disk()).table;
    traces = {.all = NewFiles(request.policy.project)};
    request.options.update_known = true;
    request.observers.write = std::bind_front(&NewFiles::add, &traces.all);
    auto result = launch(std::move(request));
    for (const NewFile& file : traces.all.all()) {
        const plan::Verdict verdict = table.decide({file.path, plan::Shape::empty_directory});
        if (row_of(verdict).kind == plan::Kind::unlisted &&
            row_of(verdict).role != plan::Role::git && sys::base_name(file.path) != "__pycache__") {
            (file.removed ? traces.scratch : traces.left).push_back(file);
        }
    }
    return result;
}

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
            comment(result_.draft.private_, text, "scratch, but too close to " + *name, glob.test);
        } else {
            result_.draft.private_.push_back(
                {text, "made and removed again" + in_test(glob.test), true});
        }
    }

    void add_left(const ScratchGlob& glob) {
        comment(result_.draft.write, rule_for(glob), "left behind", glob.test);
    }

    void add_blocked(const watch::Attempt& attempt) {
        // There is no entry if a rule names it as a ledger.
        for (const std::string& entry : attempt.allow) {
            if (attempt.connection) {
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

Result<AuditResult> run_audited(sandbox::Request request) { return run(std::move(request), {}); }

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
        if (attempt.ledger && !first.all.has(attempt.path)) {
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
        Traces first;
        Traces second;
        auto audit = trace(hiding, first, run_audited);
        const auto ran = [&] {
            return audit && audit->reads.outcome.ending == sandbox::Ending::exited;
        };
        if (ran() && !dotenv_files.empty() && !succeeded(audit->reads.outcome)) {
            tell("running the command again, unseen, to learn whether it needs the .env files");
            const auto again = trace(request, second, run_unseen);
            hide = !again || !succeeded(again->outcome);
            if (!hide) {
                audit = trace(request, first, run_audited);
            }
        }
        if (ran() && hide && !(first.scratch.empty() && first.left.empty())) {
            tell("running the command again, unseen, to learn which of its files' names change");
            (void)trace(hiding, second, run_unseen);
        }
        if (!audit) {
            return failure(audit);
        }
        if (ran() && !audit->reads.outcome.observed) {
            return fail("init has to watch the command's writes, and could not");
        }
        result.draft = draft_policy(*audit, request);
        result.audit = std::move(*audit);
        add_entries(request, first, second, result);
    }
    for (const std::string& file : dotenv_files) {
        result.draft.hide.push_back(
            {policy::escape_glob(file),
             hide ? "ignored by git" : "ignored by git, but the command fails without it", hide});
    }
    return result;
}

} // namespace belljar::audit
