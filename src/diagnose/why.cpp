#include "belljar/diagnose/why.hpp"

#include "belljar/audit/names.hpp"
#include "belljar/diagnose/blame.hpp"
#include "belljar/diagnose/file_suspects.hpp"
#include "belljar/diagnose/variable_suspects.hpp"

namespace belljar::diagnose {
namespace {

using Lines = std::vector<std::string>;

constexpr std::size_t most_reads = 100'000;
constexpr std::size_t most_single_files = 8;

/// Collects the files that a trial opens.
void note_reads(sandbox::Request& request, std::set<std::string>& read) {
    request.observers.read = [&read](const std::string& path, const watch::FindAuthor&) {
        if (read.size() < most_reads) {
            read.insert(path);
        }
    };
}

class Why {
public:
    Why(TrialSetup setup, report::Report& report)
        : trials_(std::move(setup), report), report_(report) {}

    Result<> diagnose() {
        if (auto started = trials_.start(); !started) {
            return started;
        }
        Blame result;
        if (auto first = run_both_ends()) {
            if (first->clean_failed == first->caller_failed &&
                find_deciding_files(first->clean_failed)) {
                switches_ = &*files_;
                first->caller_failed = !first->clean_failed;
            }
            result =
                blame(search_, *first, [this](const Subset& on) { return fails(*switches_, on); });
        }
        if (error_ && !trials_.stop_reason()) {
            return tl::unexpected(*error_);
        }
        return conclude(result);
    }

private:
    std::optional<sandbox::Outcome> run(const sandbox::Request& request, std::string_view label,
                                        const conditions::Launch& launch = sandbox::run) {
        auto trial = trials_.run(request, label, conditions::Output::discard, launch);
        if (!trial) {
            error_ = trial.error();
            return {};
        }
        return std::move(trial->outcome);
    }

    std::optional<bool> fails(const Switches& switches, const Subset& on) {
        sandbox::Request request = trials_.request();
        switches.apply(request.policy, on);
        const auto outcome = run(request, switches.label(on));
        return outcome ? std::optional(!outcome->passed()) : std::nullopt;
    }

    /// The first run shows what the clean environment is and which files are read, and the second
    /// which variables are.
    std::optional<FirstRuns> run_both_ends() {
        sandbox::Request request = trials_.request();
        note_reads(request, read_);
        const auto clean = run(request, variables_.label({}));
        if (!clean) {
            return {};
        }
        request = trials_.request();
        variables_ = VariableSuspects(*request.caller, clean->environment, request.policy);
        search_.suspects = variables_.all();
        variables_.apply(request.policy, search_.suspects);
        const auto caller =
            run(request, variables_.label(search_.suspects), [this](const sandbox::Request& trial) {
                auto read = audit::run_for_names(trial);
                if (!read) {
                    return sandbox::run(trial); // The names are only a short cut.
                }
                search_.likely = variables_.put_first(read->names);
                return Result<sandbox::Outcome>(std::move(read->outcome));
            });
        if (!caller) {
            return {};
        }
        return FirstRuns{!clean->passed(), !caller->passed()};
    }

    /// Looks for files that turn the verdict round, and makes them the search's suspects.
    bool find_deciding_files(bool failed) {
        const sandbox::Request& base = trials_.request();
        if (!withheld_files(base, {}).all().empty()) {
            sandbox::Request request = base;
            withhold_no_file(request.policy);
            std::set<std::string> read;
            note_reads(request, read);
            const auto outcome = run(request, "all your files");
            if (outcome && outcome->passed() == failed) {
                files_.emplace(withheld_files(base, read));
                if (choose_files(failed)) {
                    return true;
                }
                report_.add_gap(
                    "with all your files the verdict is another, but no file explains it");
            }
        }
        if (!failed || error_) {
            return false;
        }
        files_.emplace(visible_files(base, read_));
        return choose_files(failed);
    }

    /// Tries the files that were read, and then all. The command may need one of those and be
    /// broken by another, so the first few are also tried one at a time.
    bool choose_files(bool failed) {
        std::vector<Subset> candidates{files_->read(), files_->all()};
        for (const std::size_t index :
             indices(std::min(files_->read().size(), most_single_files))) {
            candidates.push_back({index});
        }
        std::set<Subset> tried{{}};
        for (const Subset& chosen : candidates) {
            if (!error_ && tried.insert(chosen).second && fails(*files_, chosen) == !failed) {
                search_ = {chosen};
                return true;
            }
        }
        files_tried_ = files_tried_ || tried.size() > 1;
        return false;
    }

    std::string replay(const Subset& on) const { return trials_.replay(switches_->flags(on)); }

    std::string_view noun() const { return name_of(switches_->kind()); }

    void present(const Cause& cause, const RunCount& clean, Lines& lines) {
        const Switches& switches = *switches_;
        const bool helps = clean.failures > 0;
        const bool alone = cause.switches.size() == 1;
        lines.push_back(switches.names(cause.switches) +
                        (alone ? " decides it" : " together decide it"));
        for (const std::size_t index : cause.switches) {
            std::string detail = switches.effect(index, helps);
            if (!alone) {
                detail += ", together with " + switches.names(without(cause.switches, {index}));
            }
            lines.push_back(fmt::format("  {}: {}", switches.name(index), detail));
            if (report_.diagnosis) {
                report_.diagnosis->culprits.push_back(
                    {switches.kind(), switches.name(index), detail, replay(cause.switches)});
            }
        }
        lines.push_back(
            fmt::format("  {}: {}. {}: {}.", switches.with(cause.switches), cause.count.text(),
                        switches_ == &variables_ ? "Clean" : "As the policy has it", clean.text()));
        lines.push_back("  Cure: " + switches.cure(cause.switches, helps));
        lines.push_back(fmt::format("  Replay, which {}: {}", helps ? "passes" : "fails",
                                    replay(cause.switches)));
    }

    Lines explain_stop(const Blame& result) {
        const std::string gap = fmt::format("the search did not finish: {}",
                                            trials_.stop_reason().value_or("it was stopped"));
        report_.add_gap(gap);
        Lines lines{fmt::format("Inconclusive after {}; {}.",
                                sys::counted(trials_.count().runs, "run"), gap)};
        for (const Cause& cause : result.causes) {
            lines.push_back("  Suspected, not confirmed: " + switches_->names(cause.switches));
            lines.push_back("  Try it: " + replay(cause.switches));
        }
        return lines;
    }

    /// Why nothing is blamed although every run was made.
    std::string explain_no_cause(const Blame& result) const {
        switch (result.kind) {
        case Blame::Kind::flaky:
            return fmt::format("the command is flaky: with one and the same environment it {}",
                               result.flaky.text());
        case Blame::Kind::too_many:
            return fmt::format("{0}s decide it, but through more than {1} of them at once", noun(),
                               search_.most);
        default:
            return fmt::format("the command fails both ways: in your environment it {}, and in the "
                               "clean one it {}",
                               result.caller.text(), result.clean.text());
        }
    }

    Result<> conclude(const Blame& result) {
        Lines lines;
        if (result.kind == Blame::Kind::found) {
            if (result.more_causes) {
                const std::string gap =
                    fmt::format("other {}s flip it too, and were not searched for", noun());
                report_.add_gap(gap);
                lines.push_back("Note: " + gap + ".");
            }
            for (const Cause& cause : result.causes) {
                present(cause, result.clean, lines);
            }
            return trials_.conclude(report::Conclusion::found, lines);
        }
        if (result.kind == Blame::Kind::passes_both_ways) {
            lines = {fmt::format("Nothing found: the command passes both in your environment and "
                                 "in the clean one ({} runs).",
                                 trials_.count().runs)};
            return trials_.conclude(report::Conclusion::none, lines);
        }
        if (result.kind == Blame::Kind::stopped) {
            return trials_.conclude(report::Conclusion::inconclusive, explain_stop(result));
        }
        const std::string reason = explain_no_cause(result);
        report_.add_gap(reason);
        lines = {fmt::format("No variable{} is blamed; {}.",
                             files_tried_ || switches_ != &variables_ ? " or file" : "", reason)};
        if (result.kind == Blame::Kind::fails_both_ways && report_.blocked.empty() &&
            trials_.request().policy.network.value == policy::Network::private_) {
            lines.emplace_back(
                "  Trials have a private network; --network host gives the real one.");
        }
        lines.push_back("  See its output: " + replay({}));
        return trials_.conclude(report::Conclusion::inconclusive, lines);
    }

    Trials trials_;
    report::Report& report_;
    VariableSuspects variables_;
    std::optional<FileSuspects> files_;
    const Switches* switches_ = &variables_; ///< Those that are searched.
    bool files_tried_ = false;
    std::set<std::string> read_; ///< The files that the first run opened.
    Search search_;
    std::optional<Error> error_;
};

} // namespace

Result<> why(TrialSetup setup, report::Report& report) {
    setup.investigation.hands_over_secrets = true;
    return Why(std::move(setup), report).diagnose();
}

} // namespace belljar::diagnose
