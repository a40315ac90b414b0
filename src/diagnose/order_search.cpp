#include "belljar/diagnose/order_search.hpp"

#include <algorithm>
#include <random>

namespace belljar::diagnose {
namespace {

constexpr std::size_t most_together = 3;
constexpr std::size_t most_polluters_of_one = 8;
constexpr std::size_t most_broken = 20;
constexpr std::size_t runs_for_victims = 20; ///< For each of --runs.
constexpr int most_dead_ends = 2;

using Ids = std::vector<std::string>;

bool is_among(const Ids& tests, const std::string& test) {
    return std::ranges::find(tests, test) != tests.end();
}

Ids followed_by(Ids tests, const Ids& later) {
    tests.insert(tests.end(), later.begin(), later.end());
    return tests;
}

Ids chosen_from(const Ids& tests, const Subset& chosen) {
    Ids some;
    for (const std::size_t index : chosen) {
        some.push_back(tests[index]);
    }
    return some;
}

Changes as_changes(const Ids& tests) {
    Changes changes;
    for (const std::string& test : tests) {
        changes.push_back({Change::Kind::test, test});
    }
    return changes;
}

/// Adds what `source` changes besides the order.
Experiment in_surroundings(Experiment experiment, const Experiment& source) {
    std::ranges::copy_if(source.changes, std::back_inserter(experiment.changes),
                         [](const Change& change) { return !Experiment{{change}}.steers_tests(); });
    return experiment;
}

} // namespace

Experiment OrderSearch::only(const Tests& tests, const Experiment& like) const {
    const bool needs_seed = !evidence_.lab().follows_lists() && tests.size() > 1;
    return in_surroundings({as_changes(tests), needs_seed ? like.seed : 0}, like);
}

/// Each test once, and none if the runner only counts them.
OrderSearch::Tests OrderSearch::ran(const Experiment& experiment, std::size_t run) {
    Tests tests;
    std::set<std::string_view> seen{""};
    if (const Observation* observation = evidence_.get(experiment, run)) {
        for (const runners::TestResult& result : observation->tests) {
            if (seen.insert(result.id).second) {
                tests.push_back(result.id);
            }
        }
    }
    return tests;
}

bool OrderSearch::first_failure_passes_alone() {
    const Experiment natural = in_natural_order();
    for (const std::string& test : ran(natural)) {
        if (evidence_.fails(natural, test)) {
            return !evidence_.fails(only({test}, natural), test);
        }
    }
    return false;
}

bool OrderSearch::needs_no_search(const std::string& victim, const Tests& before) {
    const auto came_before = [&](const Tests& polluters) {
        return std::ranges::all_of(polluters,
                                   [&](const std::string& one) { return is_among(before, one); });
    };
    if (failing_alone_.contains(victim) || dead_ends_[victim] >= most_dead_ends ||
        std::ranges::any_of(causes_[victim], came_before)) {
        return true;
    }
    const bool enough = causes_[victim].size() >= most_polluters_of_one ||
                        (broken_ >= most_broken && evidence_.fails(in_natural_order(), victim));
    gave_up_ = gave_up_ || enough;
    return enough;
}

std::optional<OrderSearch::Tests> OrderSearch::find_polluters(const std::string& victim,
                                                              const Tests& before,
                                                              const Experiment& source) {
    const auto fails_after = [&](const Tests& tests) {
        return evidence_.fails(only(followed_by(tests, {victim}), source), victim);
    };
    for (auto test = before.rbegin(); test != before.rend(); ++test) {
        if (is_among(polluters_, *test) && fails_after({*test})) {
            return Tests{*test};
        }
    }
    // Tests that ran in several processes at once need not fail in one.
    if (source.changes.front().name == conditions::parallel.name && !fails_after(before)) {
        return {};
    }
    const Question suffices = [&](const Subset& chosen) {
        const bool failed = fails_after(chosen_from(before, chosen));
        return evidence_.stopped() ? std::nullopt : std::optional(failed);
    };
    const auto needed = minimise({indices(before.size()), 0, most_together}, suffices);
    if (!needed || !suffices(*needed).value_or(false)) {
        ++dead_ends_[victim];
        return {};
    }
    // A test that cleans up after another can mislead the bisection into keeping too many.
    for (const std::size_t index : *needed) {
        if (needed->size() > 1 && fails_after({before[index]})) {
            return Tests{before[index]};
        }
    }
    return chosen_from(before, *needed);
}

bool OrderSearch::explain(const Experiment& source, std::size_t run) {
    const std::size_t known = findings_.size();
    const Observation* observation = evidence_.get(source, run);
    std::map<Tests, Tests> victims_of;
    Tests dependent;
    Tests before;
    for (const std::string& test : ran(source, run)) {
        if (evidence_.failed(*observation, test) && !needs_no_search(test, before)) {
            if (evidence_.fails(only({test}, source), test)) {
                failing_alone_.insert(test);
                if (evidence_.fails(in_surroundings(in_natural_order(), source), test)) {
                    ++broken_;
                } else {
                    dependent.push_back(test);
                }
            } else if (const auto polluters = find_polluters(test, before, source)) {
                victims_of[*polluters].push_back(test);
                if (polluters->size() == 1 && !is_among(polluters_, polluters->front())) {
                    polluters_.push_back(polluters->front());
                }
            }
        }
        before.push_back(test);
    }
    for (const auto& [polluters, victims] : victims_of) {
        confirm_victims(polluters, victims, source);
    }
    confirm_dependent(dependent, source);
    std::erase_if(polluters_, [&](const std::string& test) {
        return std::ranges::count(findings_, as_changes({test}), &Finding::cause) == 0;
    });
    return findings_.size() > known;
}

void OrderSearch::record(const Blame& blame, Finding finding) {
    const std::string victim = finding.victims.front();
    if (blame.causes.empty()) {
        dead_ends_[victim] = most_dead_ends;
        return;
    }
    finding.count = blame.causes.front().count;
    finding.control = blame.clean;
    finding.confirmed = blame.kind == Blame::Kind::found;
    findings_.push_back(std::move(finding));
    evidence_.excuse_test(victim);
}

/// Each victim has passed alone and failed after the polluters, once. The repeats that rule out
/// chance are made for all of them together, but for any that the others disturb.
void OrderSearch::confirm_victims(const Tests& polluters, const Tests& victims,
                                  const Experiment& source) {
    for (const std::string& victim : victims) {
        const Tests pair = followed_by(polluters, {victim});
        // Surroundings are named only if they matter.
        Experiment like{.seed = source.seed};
        if (evidence_.fails(only({victim}, like), victim) ||
            !evidence_.fails(only(pair, like), victim)) {
            like = source;
        }
        const bool undisturbed =
            !evidence_.fails(only(victims, like), victim) &&
            evidence_.fails(only(followed_by(polluters, victims), like), victim);
        const Tests group = undisturbed ? victims : Tests{victim};
        const Blame blame = evidence_.blame(
            one_suspect(only(group, like), only(followed_by(polluters, group), like), victim));
        if (!blame.causes.empty()) {
            causes_[victim].push_back(polluters);
        }
        record(blame, {.cause = as_changes(polluters),
                       .with = only(pair, like),
                       .without = only({victim}, like),
                       .victims = {victim}});
    }
}

void OrderSearch::confirm_dependent(const Tests& dependent, const Experiment& source) {
    const Experiment natural = in_surroundings(in_natural_order(), source);
    for (const std::string& test : dependent) {
        const Experiment alone = only({test}, source);
        record(evidence_.blame(one_suspect(natural, dependent.size() > 1 ? source : alone, test)),
               {.cause = {{Change::Kind::condition, "order", test}},
                .with = alone,
                .without = natural,
                .victims = {test}});
    }
}

/// Runs all other tests after the polluter. A known victim comes last: if it passes, some test has
/// cleaned up and so masked those after it, and each half is tried by itself.
void OrderSearch::find_victims(const std::string& polluter, std::size_t most_runs) {
    const Finding known = *std::ranges::find(findings_, as_changes({polluter}), &Finding::cause);
    const std::string& witness = known.victims.front();
    std::deque<Tests> parts(2);
    for (const std::string& test : ran(in_natural_order())) {
        if (test != polluter && test != witness) {
            parts[is_among(polluters_, test) ? 1 : 0].push_back(test);
        }
    }
    for (; !parts.empty() && !evidence_.stopped(); parts.pop_front()) {
        Tests part = parts.front();
        std::erase_if(part, [&](const std::string& test) {
            return failing_alone_.contains(test) ||
                   std::ranges::count(causes_[test], Tests{polluter}) > 0;
        });
        if (part.empty()) {
            continue;
        }
        if (most_runs-- == 0) {
            gave_up_ = true;
            return;
        }
        const Experiment trial =
            only(followed_by(followed_by({polluter}, part), {witness}), known.with);
        explain(trial);
        if (part.size() > 1 && !evidence_.fails(trial, witness)) {
            const auto middle = part.begin() + std::ssize(part) / 2;
            parts.emplace_back(part.begin(), middle);
            parts.emplace_back(middle, part.end());
        }
    }
}

void OrderSearch::explore(const std::vector<conditions::Variation>& settings, std::size_t runs) {
    for (const conditions::Variation& setting : settings) {
        explain(experiment_for(setting));
    }
    // Unlike those settings, these shuffles part the tests of one file, and so make more
    // neighbours. The known polluters go last, where they mask nothing.
    std::mt19937_64 random(settings.back().seed);
    Tests tests = ran(in_natural_order());
    const bool worthwhile =
        !tests.empty() && (evidence_.lab().follows_lists() || !polluters_.empty());
    for (std::size_t next = 0, quiet = 0; worthwhile && quiet < 2 * runs && !evidence_.stopped();) {
        for (; next < polluters_.size(); ++next) {
            find_victims(std::string(polluters_[next]), runs_for_victims * runs);
        }
        std::ranges::shuffle(tests, random);
        std::stable_partition(tests.begin(), tests.end(),
                              [&](const std::string& test) { return !is_among(polluters_, test); });
        quiet = explain(only(tests, {.seed = 1 + random() % UINT16_MAX})) ? 0 : quiet + 1;
    }
}

} // namespace belljar::diagnose
