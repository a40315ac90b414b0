#include "belljar/diagnose/inquiry.hpp"

#include <algorithm>
#include <cmath>

namespace belljar::diagnose {
namespace {

using conditions::Condition;
using conditions::Variation;
using conditions::Variations;

constexpr std::uint64_t first_plain_runs = 3;
constexpr std::uint64_t runs_to_call_it_red = 5;
constexpr std::size_t settings_to_pin_a_flake = 20;
constexpr std::size_t settings_to_turn_red_green = 2;
constexpr std::size_t settings_to_provoke_a_race = 10;
constexpr std::size_t most_named = 4;

/// How often a part of the setting must pass before it is taken for innocent.
std::size_t tries_for(const RunCount& whole, bool momentary) {
    constexpr double risk = 0.02;
    if (!whole.mixed()) {
        return momentary ? 2 : 1;
    }
    const double passing =
        1 - static_cast<double>(whole.failures) / static_cast<double>(whole.runs);
    return std::max<std::size_t>(3, std::ceil(std::log(risk) / std::log(passing)));
}

} // namespace

Inquiry::Inquiry(Lab& lab, const std::vector<const Condition*>& conditions, std::size_t runs)
    : evidence_(lab), runs_(runs) {
    for (const Condition* condition : conditions) {
        tried_.push_back({condition});
    }
}

bool Inquiry::found() const { return std::ranges::any_of(findings_, &Finding::confirmed); }

std::vector<std::string> Inquiry::gaps() const {
    std::vector<std::string> gaps;
    if (more_causes_) {
        gaps.emplace_back("other suspects flip it too, and were not searched for");
    }
    if (orders_.gave_up()) {
        gaps.emplace_back(
            "the search for polluters and victims reached its limit, so there may be more");
    }
    return gaps;
}

Tried* Inquiry::chosen(const Condition& condition) {
    const auto tried = std::ranges::find(tried_, &condition, &Tried::condition);
    return tried == tried_.end() ? nullptr : &*tried;
}

Blame Inquiry::blame(const Suspects& suspects) {
    Blame result = evidence_.blame(suspects);
    for (const Cause& cause : result.causes) {
        const Experiment with = suspects.experiment(cause.switches);
        findings_.push_back({with.changes, with, suspects.experiment({}), cause.count, result.clean,
                             result.kind == Blame::Kind::found});
    }
    more_causes_ = result.more_causes;
    return result;
}

Result<Variations> Inquiry::vary(const Condition& condition, std::size_t count) {
    const bool red = evidence_.count({}).failures > 0;
    std::size_t tests = 0;
    if (const Observation* natural =
            condition.steers ? evidence_.get(in_natural_order()) : nullptr) {
        if (natural->missed) {
            return fail(*natural->missed);
        }
        orders_.explain(in_natural_order());
        if (!red && evidence_.failed(*natural)) {
            return fail("the tests fail even in their own order, once they share one process and "
                        "one TMPDIR");
        }
        tests = natural->tests.size();
    }
    return evidence_.lab().vary(condition, count, red, tests);
}

/// Stops at the first failure.
void Inquiry::repeat_plain(std::uint64_t runs) {
    for (RunCount plain = evidence_.count({});
         plain.runs < runs && plain.failures == 0 && evidence_.get({}, plain.runs) != nullptr;) {
        plain = evidence_.count({});
    }
}

void Inquiry::shake() {
    const Observation* first = evidence_.get({}, 0);
    if (const Observation* second = evidence_.get({}, 1)) {
        evidence_.excuse_offences(*first, *second);
    }
    repeat_plain(first_plain_runs);
    for (Tried& tried : tried_) {
        if (evidence_.stopped() || evidence_.count({}).failures > 0) {
            break;
        }
        if (const auto variations = vary(*tried.condition, runs_)) {
            tried.notes = variations->gaps;
            if (tried.condition == &conditions::order) {
                orders_.explore(variations->settings, runs_);
            }
            try_settings(tried, {}, *variations);
        } else if (evidence_.get({}) != nullptr) {
            tried = {tried.condition, Tried::Kind::skipped, {}, {variations.error().message}};
        }
    }
    if (evidence_.count({}).failures > 0) {
        explain();
    }
    if (Tried* order = chosen(conditions::order)) {
        note_pollution(*order);
    }
}

/// Puts what the search for polluters found into the row of `order`.
void Inquiry::note_pollution(Tried& tried) {
    const auto first = std::ranges::find_if(findings_, [](const Finding& finding) {
        return finding.with.changes.front().kind == Change::Kind::test;
    });
    if (first != findings_.end()) {
        tried.kind = first->confirmed ? Tried::Kind::found : Tried::Kind::unconfirmed;
        tried.count = first->count;
    }
}

void Inquiry::try_settings(Tried& tried, const Experiment& control, const Variations& variations) {
    const bool control_fails = evidence_.fails(control);
    std::optional<std::string> missed;
    bool partial = false;
    for (const Variation& setting : variations.settings) {
        const Experiment experiment = experiment_for(setting);
        const Observation* run = evidence_.get(experiment);
        if (run == nullptr) {
            return;
        }
        // What looks like a collision may be one test polluting another in the same process.
        if (tried.condition == &conditions::parallel) {
            orders_.explain(experiment);
        }
        if (run->missed) {
            missed = run->missed;
        } else if (evidence_.failed(*run) != control_fails) {
            confirm(tried, control, setting, variations);
            return;
        } else {
            tried.count.add(control_fails);
            missed = run->unreached ? run->unreached : missed;
            partial = partial || run->unreached;
        }
    }
    tried.kind = tried.count.runs > 0 && !partial ? Tried::Kind::passed : Tried::Kind::skipped;
    if (tried.kind == Tried::Kind::skipped) {
        tried.notes = {missed.value_or("")};
    }
}

void Inquiry::confirm(Tried& tried, const Experiment& control, const Variation& setting,
                      const Variations& variations) {
    const Experiment whole = experiment_for(setting);
    const Observation* first = evidence_.get(whole);
    const std::vector<std::string>& values =
        first->suspects.empty() ? variations.suspects : first->suspects;
    Suspects suspects = one_suspect(control, whole);
    suspects.search.by_chance = !evidence_.fails(control);
    const Blame blame = evidence_.blame(suspects);
    tried = {tried.condition, Tried::Kind::unconfirmed, evidence_.count(whole)};
    if (blame.kind == Blame::Kind::flaky) {
        return;
    }
    Finding finding{.with = whole,
                    .without = control,
                    .count = tried.count,
                    .control = evidence_.count(control),
                    .confirmed = blame.kind == Blame::Kind::found,
                    .cure = variations.cure};
    Variation narrowed = finding.confirmed ? narrow(setting, values, finding) : setting;
    finding.with = experiment_for(narrowed);
    finding.cause = finding.with.changes;
    if (finding.confirmed) {
        tried.kind = Tried::Kind::found;
        if (tried.condition == &conditions::parallel && narrowed.values.size() > 1) {
            finding.victims = narrowed.values;
            narrowed.name = conditions::order.name;
            const Observation* apart = evidence_.get(experiment_for(narrowed));
            if (apart != nullptr && !apart->missed && !evidence_.failed(*apart)) {
                finding.remark = "They pass apart, one after the other.";
            }
        } else if (!tried.condition->steers) {
            finding.victims = victims_of(finding.helps() ? control : finding.with);
        }
        const std::string root(conditions::root_of(narrowed));
        for (auto [next, end] = roots_.equal_range(root); next != end; ++next) {
            const Finding& earlier = findings_[next->second];
            if (std::ranges::includes(earlier.victims, finding.victims)) {
                tried.notes = {"taken for the same fault as " + earlier.cause.front().name};
                return;
            }
        }
        roots_.emplace(root, findings_.size());
    }
    findings_.push_back(std::move(finding));
}

/// The setting with as few of the values as still flip the verdict, or as it is if none are found.
Variation Inquiry::narrow(const Variation& whole, const std::vector<std::string>& values,
                          const Finding& finding) {
    const auto with_only = [&](const Subset& chosen) {
        Variation part = whole;
        part.values.clear();
        for (const std::size_t index : chosen) {
            part.values.push_back(values[index]);
        }
        return part;
    };
    const std::size_t tries =
        tries_for(finding.count, conditions::find(whole.name).value()->momentary);
    const Question flips = [&](const Subset& chosen) -> std::optional<bool> {
        for (const std::size_t number : indices(tries)) {
            const Observation* run = evidence_.get(experiment_for(with_only(chosen)), number);
            if (run == nullptr) {
                return {};
            }
            if (!run->missed && evidence_.failed(*run) != finding.helps()) {
                return true;
            }
        }
        return false;
    };
    const auto needed = minimise({indices(values.size()), 0, most_named}, flips);
    // The minimiser takes it on trust that all the values together flip it.
    return needed && flips(*needed).value_or(false) ? with_only(*needed) : whole;
}

/// The tests that fail in one more run of the experiment, sorted. None if the runner cannot say.
std::vector<std::string> Inquiry::victims_of(const Experiment& experiment) {
    Experiment observed = in_natural_order();
    observed.seed = experiment.seed;
    observed.changes.insert(observed.changes.begin(), experiment.changes.begin(),
                            experiment.changes.end());
    std::set<std::string> names;
    if (const Observation* run = evidence_.get(observed)) {
        for (const runners::TestResult& result : run->tests) {
            if (result.end == runners::TestEnd::failed && !result.id.empty() &&
                !orders_.is_victim(result.id)) {
                names.insert(result.id);
            }
        }
    }
    return {names.begin(), names.end()};
}

bool Inquiry::explain_by_pollution() {
    return orders_.first_failure_passes_alone() && orders_.explain(in_natural_order()) && found() &&
           !evidence_.fails(in_natural_order());
}

/// With no control, one of the condition's own settings that passes is the control.
void Inquiry::explain_by(const Condition& condition, std::optional<Experiment> control,
                         std::size_t count) {
    Tried* row = chosen(condition);
    if (row == nullptr || evidence_.stopped()) {
        return;
    }
    const auto variations = vary(condition, count);
    for (std::size_t index = 0; variations && !control && index < variations->settings.size();) {
        const Experiment setting = experiment_for(variations->settings[index++]);
        if (const Observation* run = evidence_.get(setting); run && !evidence_.failed(*run)) {
            control = setting;
        }
    }
    Tried tried{&condition};
    if (variations && control) {
        try_settings(tried, *control, *variations);
    }
    if (tried.kind == Tried::Kind::found) {
        *row = tried;
    }
}

void Inquiry::explain() {
    for (RunCount plain = evidence_.count({});
         plain.runs < (plain.mixed() ? runs_to_count_flakiness : runs_to_call_it_red) &&
         evidence_.get({}, plain.runs) != nullptr;) {
        plain = evidence_.count({});
    }
    // What merely seemed to fail under a condition is now put down to the command.
    std::erase_if(findings_, [](const Finding& finding) {
        return !finding.confirmed && finding.without.changes.empty();
    });
    const std::size_t known = findings_.size();
    const bool flaky = evidence_.count({}).mixed();
    if (flaky) {
        explain_by(conditions::hash, {}, settings_to_pin_a_flake);
    }
    const Experiment natural = in_natural_order();
    const bool orders = chosen(conditions::order) != nullptr;
    const Observation* serial = nullptr;
    if (orders || chosen(conditions::parallel) != nullptr) {
        // A plugin may shuffle the tests, so that the natural order is another each time.
        const std::size_t runs = flaky && findings_.size() == known ? runs_to_count_flakiness : 1;
        for (const std::size_t run : indices(runs)) {
            serial = evidence_.get(natural, run);
            if (serial == nullptr || serial->missed || serial->failed) {
                orders_.explain(natural, run);
                break;
            }
        }
    }
    if (const auto variations = orders && runs_ > 0 ? vary(conditions::order, runs_) : fail("")) {
        orders_.explore(variations->settings, runs_);
    }
    const auto is_explained = [&] { return findings_.size() > known; };
    if (serial != nullptr && !serial->missed && !serial->failed && !is_explained()) {
        explain_by(conditions::parallel, natural, settings_to_provoke_a_race);
    }
    for (const Condition* condition : conditions::catalogue()) {
        if (is_explained() || !condition->may_help) {
            continue;
        }
        if (flaky && (condition == &conditions::order || condition == &conditions::listing)) {
            explain_by(*condition, {}, runs_to_count_flakiness);
        } else if (!flaky && (!condition->steers || (serial != nullptr && serial->failed))) {
            explain_by(*condition, condition->steers ? natural : Experiment(),
                       settings_to_turn_red_green);
        }
    }
}

} // namespace belljar::diagnose
