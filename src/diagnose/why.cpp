#include "belljar/diagnose/verbs.hpp"

#include "belljar/audit/reads.hpp"
#include "belljar/diagnose/suspects.hpp"
#include "belljar/diagnose/verdict.hpp"
#include "belljar/plan/patterns.hpp"

namespace belljar::diagnose {
namespace {

constexpr std::size_t most_reads = 100'000;
constexpr std::size_t most_single_files = 8;

class Why {
public:
    Why(Trials& trials, Inquiry& inquiry) : trials_(trials), inquiry_(inquiry) {}

    Verdict search() {
        Names read;
        const Observation& clean = run_noting_reads({}, read);
        if (evidence_.failed(clean) && inquiry_.orders.explain_first_run()) {
            return {};
        }
        const Experiment caller = run_as_the_caller();
        evidence_.excuse_offences(clean, evidence_.get(caller));
        if (!evidence_.stopped() && evidence_.failed(clean) == evidence_.fails(caller)) {
            suspect_files(read);
        }
        const Blame blame = evidence_.blame(search_, suspects_);
        for (const Subset& cause : blame.causes) {
            const Experiment with = suspects_(cause);
            inquiry_.findings.push_back({with,
                                         {},
                                         evidence_.count(with),
                                         evidence_.count({}),
                                         blame.kind == Blame::Kind::found});
        }
        if (blame.more_causes) {
            return {.gaps = {"other suspects flip it too, and were not searched for"}};
        }
        if (blame.kind == Blame::Kind::passes_both_ways) {
            return {.all_clear = fmt::format(
                        "Nothing found: {}the command passes both in your environment and in the "
                        "clean one ({} runs).",
                        clean.offences.empty() ? "" : "but for what was blocked, ",
                        trials_.count())};
        }
        if (blame.kind == Blame::Kind::flaky) {
            evidence_.get(suspects_(blame.flaky), runs_to_count_flakiness - 1);
            evidence_.get({}, runs_to_count_flakiness - 1);
        }
        if (blame.causes.empty() && inquiry_.is_red()) {
            inquiry_.explain();
        }
        if (!inquiry_.found()) {
            return doubts(blame);
        }
        // Polluters explain only their victims.
        const Tests rest = inquiry_.findings.back().polluters.empty()
                               ? Tests()
                               : inquiry_.orders.unexplained(experiment_for(natural_order));
        return {.doubt = rest.empty() ? ""
                                      : fmt::format("no cause was found for {}, such as {}",
                                                    sys::counted(rest.size(), "failing test"),
                                                    rest.front())};
    }

private:
    const Observation& run_noting_reads(const Experiment& experiment, Names& read) {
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
        return evidence_.add(experiment, trials_.run(experiment, launch));
    }

    /// Suspects the caller's variables and streams. A run with them all shows which are read.
    Experiment run_as_the_caller() {
        const sandbox::Request& request = trials_.request();
        Changes all = variable_suspects(*request.caller, clean_variables_, request.policy);
        for (const std::string& stream : conditions::inherited_streams()) {
            all.push_back({Change::Kind::stream, stream});
        }
        Names names;
        auto run = trials_.run({all}, [&](const sandbox::Request& trial) {
            auto read = audit::watch_reads(trial, false);
            if (!read) {
                return sandbox::run(trial); // The names are only a short cut.
            }
            for (const report::Read& one : read->audit.reads) {
                names.insert(one.name);
            }
            return Result<sandbox::Outcome>(std::move(read->outcome));
        });
        std::erase_if(names, plan::is_glob); // These have to stay last.
        suspects_ = {all, names};
        search_ = {suspects_.all(), suspects_.read().size()};
        evidence_.add(suspects_(search_.suspects), std::move(run));
        return suspects_(search_.suspects);
    }

    /// Suspects files instead, if some turn the verdict round. The first run opened `read`.
    void suspect_files(const Names& read) {
        const sandbox::Request& base = trials_.request();
        const bool failed = evidence_.fails({});
        if (Names opened;
            !withheld_files(base, {}).all().empty() &&
            evidence_.failed(run_noting_reads({{{Change::Kind::all_files}}}, opened)) != failed) {
            if (suspect_if_deciding(withheld_files(base, opened))) {
                return;
            }
            home_decides_ = true;
        }
        if (failed) {
            suspect_if_deciding(visible_files(base, read));
        }
    }

    /// Tries the files that were read, and then all. The command may need one of those and be
    /// broken by another, so the first few are also tried one at a time.
    bool suspect_if_deciding(const Suspects& files) {
        std::vector<Subset> candidates{files.read(), files.all()};
        for (const std::size_t index : indices(std::min(files.read().size(), most_single_files))) {
            candidates.push_back({index});
        }
        for (const Subset& chosen : candidates) {
            if (evidence_.fails(files(chosen)) != evidence_.fails({})) {
                suspects_ = files;
                search_ = {chosen};
                return true;
            }
        }
        return false;
    }

    /// Why nothing is blamed although every run was made.
    Verdict doubts(const Blame& blame) {
        const RunCount clean = evidence_.count({});
        Verdict verdict;
        if (clean.mixed() || blame.kind == Blame::Kind::flaky) {
            verdict.doubt =
                "the command is flaky: with one and the same environment it " +
                (clean.mixed() ? clean : evidence_.count(suspects_(blame.flaky))).text();
        } else if (blame.kind == Blame::Kind::too_many) {
            verdict.doubt = fmt::format("your variables or files decide it, but through more than "
                                        "{} of them at once",
                                        search_.most);
        } else if (home_decides_) {
            verdict.doubt = "the command passes with all your files, but not with any that `show` "
                            "gives; it may write in a directory of your HOME";
        } else {
            verdict.doubt =
                fmt::format("no variable, file, test or condition is to blame; the "
                            "command fails both ways: in your environment it {}, and "
                            "in the clean one it {}",
                            evidence_.count(suspects_(search_.suspects)).text(), clean.text());
        }
        // `belljar run` would reach the service, and so need not fail as the trials did.
        verdict.hints = {trials_.refused_services().empty()
                             ? "  See its output: " + trials_.replay({})
                             : "  It may fail only because trials are kept from its services."};
        return verdict;
    }

    Trials& trials_;
    Inquiry& inquiry_;
    Evidence& evidence_ = inquiry_.evidence;
    Suspects suspects_{{}, {}};
    Search search_; ///< Among those suspects.
    plan::Variables clean_variables_;
    bool home_decides_ = false;
};

} // namespace

Result<> why(TrialSetup setup, report::Report& report) {
    setup.investigation.hands_over_secrets = true;
    Trials trials(std::move(setup), report);
    if (auto started = trials.start(); !started) {
        return started;
    }
    Inquiry inquiry(trials, conditions::catalogue());
    Verdict verdict = Why(trials, inquiry).search();
    verdict.names_tests = true;
    return conclude(trials, inquiry, std::move(verdict), report);
}

} // namespace belljar::diagnose
