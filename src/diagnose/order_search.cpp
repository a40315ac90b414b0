#include "belljar/diagnose/order_search.hpp"

#include <algorithm>
#include <random>

namespace belljar::diagnose {
namespace {

constexpr std::size_t most_together = 3;
constexpr std::size_t most_polluters_of_one = 8;
constexpr std::size_t most_broken = 20;
constexpr std::size_t runs_for_victims = 20; ///< For each order of the search's patience.
constexpr int most_dead_ends = 2;

bool is_among(const Tests& tests, const std::string& test) {
    return std::ranges::find(tests, test) != tests.end();
}

Tests followed_by(Tests tests, const Tests& later) {
    tests.insert(tests.end(), later.begin(), later.end());
    return tests;
}

} // namespace

/// Just these tests, in the surroundings that `like` gives them.
conditions::Variation OrderSearch::only(const Tests& tests, const Variation& like) const {
    const bool needs_seed = !evidence_.lab().follows_lists() && tests.size() > 1;
    return {natural_order.name, tests, needs_seed ? like.seed : 0, like.without_defaults};
}

bool OrderSearch::fails(const Tests& tests, const Variation& like, const std::string& victim) {
    return evidence_.fails(experiment_for(only(tests, like)), victim);
}

/// Each test once, and none if the runner only counts them.
Tests OrderSearch::ran(const Experiment& experiment, std::size_t run) {
    Tests tests;
    std::set<std::string_view> seen{""};
    for (const runners::TestResult& result : evidence_.get(experiment, run).tests) {
        if (seen.insert(result.id).second) {
            tests.push_back(result.id);
        }
    }
    return tests;
}

Tests OrderSearch::unexplained(const Experiment& experiment) {
    const Observation& run = evidence_.get(experiment);
    Tests tests = ran(experiment);
    std::erase_if(tests, [&](const std::string& test) {
        return !evidence_.failed(run, test) || !causes_[test].empty();
    });
    return tests;
}

bool OrderSearch::explain_first_run() {
    const Variation source = ran({}).empty() ? natural_order : Variation();
    const Tests failing = unexplained(experiment_for(source));
    return !failing.empty() && !fails({failing.front()}, source, failing.front()) &&
           explain(source) && unexplained(experiment_for(source)).empty();
}

bool OrderSearch::needs_no_search(const std::string& victim, const Tests& before) {
    const auto came_before = [&](const Tests& polluters) {
        return std::ranges::all_of(polluters,
                                   [&](const std::string& one) { return is_among(before, one); });
    };
    if (evidence_.stopped() || failing_alone_.contains(victim) ||
        dead_ends_[victim] >= most_dead_ends || std::ranges::any_of(causes_[victim], came_before)) {
        return true;
    }
    const bool enough =
        causes_[victim].size() >= most_polluters_of_one ||
        (broken_ >= most_broken && evidence_.fails(experiment_for(natural_order), victim));
    gave_up_ = gave_up_ || enough;
    return enough;
}

Tests OrderSearch::find_polluters(const std::string& victim, const Tests& before,
                                  const Variation& source) {
    const auto fails_after = [&](const Tests& tests) {
        return fails(followed_by(tests, {victim}), source, victim);
    };
    for (auto test = before.rbegin(); test != before.rend(); ++test) {
        if (is_among(polluters_, *test) && fails_after({*test})) {
            return {*test};
        }
    }
    // Tests that ran in several processes at once need not fail in one.
    if (source.name == conditions::parallel.name && !fails_after(before)) {
        return {};
    }
    const Subset needed =
        minimise({indices(before.size()), 0, most_together}, [&](const Subset& chosen) {
            return fails_after(chosen_from(before, chosen));
        }).members;
    if (needed.empty()) {
        ++dead_ends_[victim];
    } else if (needed.size() == 1) {
        polluters_.push_back(before[needed.front()]);
    }
    return chosen_from(before, needed);
}

bool OrderSearch::explain(const Variation& source, std::size_t run) {
    const std::size_t known = findings_.size();
    const Experiment whole = experiment_for(source);
    const Experiment usual =
        source.name.empty() ? whole : experiment_for(only(natural_order.values, source));
    const Observation& observation = evidence_.get(whole, run);
    std::map<Tests, Tests> victims_of;
    Tests dependent;
    Tests before;
    for (const std::string& test : ran(whole, run)) {
        if (evidence_.failed(observation, test) && !needs_no_search(test, before)) {
            if (fails({test}, source, test)) {
                failing_alone_.insert(test);
                if (evidence_.fails(usual, test)) {
                    ++broken_;
                } else {
                    dependent.push_back(test);
                }
            } else if (const Tests found = find_polluters(test, before, source); !found.empty()) {
                victims_of[found].push_back(test);
            }
        }
        before.push_back(test);
    }
    for (const auto& [polluters, victims] : victims_of) {
        confirm_victims(polluters, victims, source);
    }
    for (const std::string& test : dependent) {
        // Where there are several, they share the repeats of the order that showed them.
        const Variation alone = only({test}, source);
        record(evidence_.compare(usual, dependent.size() > 1 ? whole : experiment_for(alone), test),
               alone);
    }
    std::erase_if(polluters_, [&](const std::string& test) {
        return std::ranges::count(findings_, Tests{test}, &Finding::polluters) == 0;
    });
    return findings_.size() > known;
}

/// `replay` runs the polluters, if there are any, and then the victim.
void OrderSearch::record(std::optional<Finding> finding, const Variation& replay) {
    const std::string& victim = replay.values.back();
    if (!finding) {
        dead_ends_[victim] = most_dead_ends;
        return;
    }
    finding->setting = replay;
    finding->with = experiment_for(replay);
    finding->polluters = {replay.values.begin(), replay.values.end() - 1};
    finding->victims = {victim};
    if (!finding->polluters.empty()) {
        causes_[victim].push_back(finding->polluters);
    }
    findings_.push_back(std::move(*finding));
    evidence_.excuse_test(victim);
}

/// Each victim has passed alone and failed after the polluters, once. The repeats that rule out
/// chance are made for all of them together, but for any that the others disturb.
void OrderSearch::confirm_victims(const Tests& polluters, const Tests& victims,
                                  const Variation& source) {
    for (const std::string& victim : victims) {
        const auto decides = [&](const Tests& group, const Variation& like) {
            return !fails(group, like, victim) &&
                   fails(followed_by(polluters, group), like, victim);
        };
        // Surroundings are named only if they matter.
        const Variation plain{.seed = source.seed};
        const Variation& like = decides({victim}, plain) ? plain : source;
        const Tests group = decides(victims, like) ? victims : Tests{victim};
        record(evidence_.compare(experiment_for(only(group, like)),
                                 experiment_for(only(followed_by(polluters, group), like)), victim),
               only(followed_by(polluters, {victim}), like));
    }
}

/// Runs all other tests after the polluter. A known victim comes last: if it passes, some test has
/// cleaned up and so masked those after it, and each half is tried by itself.
void OrderSearch::find_victims(const std::string& polluter, std::size_t most_runs) {
    const Finding known = *std::ranges::find(findings_, Tests{polluter}, &Finding::polluters);
    const std::string& witness = known.victims.front();
    std::deque<Tests> parts(2);
    for (const std::string& test : ran(experiment_for(natural_order))) {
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
        const Tests order = followed_by(followed_by({polluter}, part), {witness});
        explain(only(order, known.setting));
        if (part.size() > 1 && !fails(order, known.setting, witness)) {
            const auto middle = part.begin() + std::ssize(part) / 2;
            parts.emplace_back(part.begin(), middle);
            parts.emplace_back(middle, part.end());
        }
    }
}

void OrderSearch::explore(const std::vector<Variation>& settings, std::size_t patience) {
    for (const Variation& setting : settings) {
        explain(setting);
    }
    // Unlike those settings, these shuffles part the tests of one file, and so make more
    // neighbours. The known polluters go last, where they mask nothing.
    std::mt19937_64 random(settings.back().seed);
    Tests tests = ran(experiment_for(natural_order));
    const bool worthwhile =
        !tests.empty() && (evidence_.lab().follows_lists() || !polluters_.empty());
    for (std::size_t next = 0, quiet = 0; worthwhile && quiet < patience && !evidence_.stopped();) {
        for (; next < polluters_.size(); ++next) {
            find_victims(std::string(polluters_[next]), runs_for_victims * patience);
        }
        std::ranges::shuffle(tests, random);
        std::stable_partition(tests.begin(), tests.end(),
                              [&](const std::string& test) { return !is_among(polluters_, test); });
        quiet = explain(only(tests, {.seed = 1 + random() % UINT16_MAX})) ? 0 : quiet + 1;
    }
}

} // namespace belljar::diagnose
