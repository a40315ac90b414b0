#include "belljar/diagnose/why.hpp"

#include "belljar/audit/names.hpp"
#include "belljar/diagnose/file_suspects.hpp"
#include "belljar/diagnose/variable_suspects.hpp"
#include "belljar/diagnose/verdict.hpp"

namespace belljar::diagnose {
namespace {

constexpr std::size_t most_reads = 100'000;
constexpr std::size_t most_single_files = 8;

class Why {
public:
    explicit Why(Trials& trials) : trials_(trials), inquiry_(trials, conditions::catalogue()) {}

    const Inquiry& inquiry() const { return inquiry_; }

    Verdict search() {
        const Observation* clean = run_noting_reads({}, read_);
        if (clean == nullptr || (evidence().failed(*clean) && inquiry_.explain_by_pollution())) {
            return {};
        }
        Suspects suspects = run_as_the_caller();
        const Observation* caller = evidence().get(suspects.experiment(suspects.search.suspects));
        if (caller == nullptr) {
            return {};
        }
        evidence().excuse_offences(*clean, *caller);
        if (const bool failed = evidence().failed(*clean); failed == evidence().failed(*caller)) {
            suspects = find_deciding_files(failed).value_or(suspects);
        }
        const Blame blame = inquiry_.blame(suspects);
        if (blame.kind == Blame::Kind::found || blame.kind == Blame::Kind::stopped) {
            return {};
        }
        if (blame.kind == Blame::Kind::passes_both_ways) {
            return {.all_clear = fmt::format(
                        "Nothing found: {}the command passes both in your environment and in the "
                        "clean one ({} runs).",
                        clean->offences.empty() ? "" : "but for what was blocked, ",
                        trials_.count())};
        }
        if (blame.kind == Blame::Kind::flaky) {
            evidence().get({}, runs_to_count_flakiness - 1);
        }
        if (evidence().count({}).failures > 0) {
            inquiry_.explain();
        }
        return inquiry_.found() ? Verdict() : doubts(blame);
    }

private:
    Evidence& evidence() { return inquiry_.evidence(); }

    const Observation* run_noting_reads(const Experiment& experiment, std::set<std::string>& read) {
        const auto launch = [&](sandbox::Request request) {
            request.observers.read = [&](const std::string& path, const watch::FindAuthor&) {
                if (read.size() < most_reads) {
                    read.insert(path);
                }
            };
            auto outcome = sandbox::run(request);
            if (outcome && experiment.changes.empty()) {
                clean_variables_ = outcome->environment;
            }
            return outcome;
        };
        return evidence().add(experiment, trials_.run(experiment, launch));
    }

    /// Makes a run with the caller's variables and streams, which shows what names are read.
    Suspects run_as_the_caller() {
        const sandbox::Request& request = trials_.request();
        Changes all = variable_suspects(*request.caller, clean_variables_, request.policy);
        for (const std::string& stream : conditions::inherited_streams()) {
            all.push_back({Change::Kind::stream, stream});
        }
        std::vector<std::string> names;
        auto run = trials_.run({all}, [&](const sandbox::Request& trial) {
            auto read = audit::run_for_names(trial);
            if (!read) {
                return sandbox::run(trial); // The names are only a short cut.
            }
            names = std::move(read->names);
            return Result<sandbox::Outcome>(std::move(read->outcome));
        });
        const std::size_t likely = put_first(all, names);
        evidence().add({all}, std::move(run));
        return {{indices(all.size()), likely}, [all](const Subset& on) {
                    Experiment experiment;
                    for (const std::size_t index : on) {
                        experiment.changes.push_back(all[index]);
                    }
                    return experiment;
                }};
    }

    /// Files that turn the verdict round, if there are any.
    std::optional<Suspects> find_deciding_files(bool failed) {
        const sandbox::Request& base = trials_.request();
        if (!withheld_files(base, {}).all().empty()) {
            std::set<std::string> read;
            const Observation* run = run_noting_reads({{{Change::Kind::all_files}}}, read);
            if (run != nullptr && evidence().failed(*run) != failed) {
                if (auto files = choose_files(withheld_files(base, read), failed)) {
                    return files;
                }
                home_decides_ = true;
            }
        }
        return failed ? choose_files(visible_files(base, read_), failed) : std::nullopt;
    }

    /// Tries the files that were read, and then all. The command may need one of those and be
    /// broken by another, so the first few are also tried one at a time.
    std::optional<Suspects> choose_files(const FileSuspects& files, bool failed) {
        std::vector<Subset> candidates{files.read(), files.all()};
        for (const std::size_t index : indices(std::min(files.read().size(), most_single_files))) {
            candidates.push_back({index});
        }
        for (const Subset& chosen : candidates) {
            if (!chosen.empty() && evidence().fails(files.experiment(chosen)) != failed) {
                return Suspects{{chosen}, std::bind_front(&FileSuspects::experiment, files)};
            }
        }
        return {};
    }

    /// Why nothing is blamed although every run was made.
    Verdict doubts(const Blame& blame) {
        const RunCount clean = evidence().count({});
        Verdict verdict{.hints = {"  See its output: " + trials_.replay({})}};
        if (clean.mixed() || blame.kind == Blame::Kind::flaky) {
            verdict.doubt = "the command is flaky: with one and the same environment it " +
                            (clean.mixed() ? clean : blame.flaky).text();
        } else if (blame.kind == Blame::Kind::too_many) {
            verdict.doubt = fmt::format("your variables or files decide it, but through more than "
                                        "{} of them at once",
                                        Search().most);
        } else if (home_decides_) {
            verdict.doubt = "the command passes with all your files, but not with any that `show` "
                            "gives; it may write in a directory of your HOME";
        } else {
            verdict.doubt = fmt::format("no variable, file, test or condition is to blame; the "
                                        "command fails both ways: in your environment it {}, and "
                                        "in the clean one it {}",
                                        blame.caller.text(), clean.text());
        }
        if (trials_.was_cut_off() && !clean.mixed()) {
            verdict.hints.emplace_back("  Trials reach no service; --connect ADDRESS or --network "
                                       "host lets them, with your real URLs and tokens.");
        }
        return verdict;
    }

    Trials& trials_;
    Inquiry inquiry_;
    plan::Variables clean_variables_;
    std::set<std::string> read_; ///< The files that the first run opened.
    bool home_decides_ = false;
};

} // namespace

Result<> why(TrialSetup setup, report::Report& report) {
    setup.investigation.hands_over_secrets = true;
    Trials trials(std::move(setup), report);
    if (auto started = trials.start(); !started) {
        return started;
    }
    Why asked(trials);
    Verdict verdict = asked.search();
    verdict.names_tests = true;
    return conclude(trials, asked.inquiry(), std::move(verdict), report);
}

} // namespace belljar::diagnose
