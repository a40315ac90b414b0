#include "belljar/diagnose/evidence.hpp"

#include <algorithm>

namespace belljar::diagnose {
namespace {

/// Stands for the files with made-up names that a test writes in one directory.
Offence in_its_directory(const Offence& offence) {
    const auto& [path, test] = offence;
    return {path.starts_with('/') ? path.substr(0, path.rfind('/') + 1) : path, test};
}

} // namespace

const Observation& Evidence::get(const Experiment& experiment, std::size_t number) {
    const std::deque<Observation>& runs = runs_[experiment];
    while (!stopped_ && runs.size() <= number) {
        add(experiment, lab_.run(experiment));
    }
    return number < runs.size() ? runs[number] : not_run_;
}

const Observation& Evidence::add(const Experiment& experiment, std::optional<Observation> run) {
    if (!run) {
        stopped_ = true;
        return not_run_;
    }
    if (latest_ == nullptr) {
        usual_ = run->offences;
    }
    run->steered = experiment.steers_tests();
    latest_ = &runs_[experiment].emplace_back(std::move(*run));
    return *latest_;
}

void Evidence::excuse_offences(const Observation& one, const Observation& other) {
    usual_.clear();
    std::set<Offence> directories;
    for (const Offence& offence : one.offences) {
        if (other.offences.contains(offence)) {
            usual_.insert(offence);
        } else {
            directories.insert(in_its_directory(offence));
        }
    }
    for (const Offence& offence : other.offences) {
        if (!one.offences.contains(offence) && directories.contains(in_its_directory(offence))) {
            usual_.insert(in_its_directory(offence));
        }
    }
}

bool Evidence::counts(const Offence& offence) const {
    // A session's fixture is put down to whichever test comes first.
    const auto is_usual = [&](const std::string& path) {
        const auto next = usual_.lower_bound({path, ""});
        return next != usual_.end() && next->first == path;
    };
    return !is_usual(offence.first) && !is_usual(in_its_directory(offence).first);
}

bool Evidence::failed(const Observation& run, const std::string& test) const {
    if (run.missed) {
        return false;
    }
    const auto matters = [&](const std::string& name) {
        return test.empty() ? !run.steered || !explained_.contains(name) : name == test;
    };
    bool some_test_failed = false;
    for (const runners::TestResult& result : run.tests) {
        if (result.end == runners::TestEnd::failed) {
            some_test_failed = true;
            // A plugin may have run it again until it passed.
            if (run.failed && matters(result.id)) {
                return true;
            }
        }
    }
    return (test.empty() && run.failed && !some_test_failed) ||
           std::ranges::any_of(run.offences, [&](const Offence& offence) {
               return matters(offence.second) && counts(offence);
           });
}

RunCount Evidence::count(const Experiment& experiment, const std::string& test) const {
    RunCount count;
    if (const auto runs = runs_.find(experiment); runs != runs_.end()) {
        for (const Observation& run : runs->second) {
            count.add(failed(run, test));
        }
    }
    return count;
}

Blame Evidence::blame(const Search& search, const Design& design, const std::string& test) {
    const Experiment control = design({});
    const std::size_t old_controls = runs_[control].size();
    const Observation* const before = latest_;
    std::map<Experiment, std::size_t> taken;
    Blame result = diagnose::blame(search, [&](const Subset& on) -> std::optional<bool> {
        const Experiment experiment = design(on);
        const Observation& run = get(experiment, taken[experiment]++);
        if (&run == &not_run_) {
            return {};
        }
        return run.missed ? fails(control, test) : failed(run, test);
    });
    if (result.kind != Blame::Kind::found) {
        return result;
    }
    // Old controls cannot tell the cause from a command that has broken for good since.
    if (old_controls > 1 && latest_ != before && latest_ != &runs_[control].back() &&
        &get(control, runs_[control].size()) == &not_run_) {
        result.kind = Blame::Kind::unconfirmed;
    }
    return count(control, test).mixed() ? Blame{Blame::Kind::flaky} : result;
}

std::optional<Finding> Evidence::compare(const Experiment& without, const Experiment& with,
                                         const std::string& test, bool by_chance) {
    const Blame result = blame(
        {.suspects = {0}, .by_chance = by_chance},
        [&](const Subset& on) { return on.empty() ? without : with; }, test);
    if (result.causes.empty()) {
        return {};
    }
    return Finding{with, without, count(with, test), count(without, test),
                   result.kind == Blame::Kind::found};
}

} // namespace belljar::diagnose
