#include "belljar/diagnose/inquiry.hpp"

#include <algorithm>
#include <cmath>

namespace belljar::diagnose {
namespace {

using conditions::Condition;
using conditions::Variation;
using conditions::Variations;

constexpr std::size_t first_plain_runs = 3;
constexpr std::size_t runs_to_call_it_red = 5;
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
    : evidence(lab), runs_(runs) {
    for (const Condition* condition : conditions) {
        tried.push_back({condition});
    }
}

bool Inquiry::found() const { return std::ranges::any_of(findings, &Finding::confirmed); }

/// Null if the condition is not to be tried.
Tried* Inquiry::row_of(const Condition& condition) {
    const auto row = std::ranges::find(tried, &condition, &Tried::condition);
    return row == tried.end() ? nullptr : &*row;
}

Result<Variations> Inquiry::vary(const Condition& condition, std::size_t count) {
    if (!condition.steers) {
        return evidence.lab().vary(condition, count, is_red(), 0);
    }
    const Observation& natural = evidence.get(experiment_for(natural_order));
    if (natural.missed) {
        return fail(*natural.missed);
    }
    orders.explain(natural_order);
    if (!is_red() && evidence.failed(natural)) {
        return fail("the tests fail even in their own order, once they share one process and one "
                    "TMPDIR");
    }
    return evidence.lab().vary(condition, count, is_red(), natural.tests.size());
}

void Inquiry::shake() {
    if (const Observation& first = evidence.get({}); !first.offences.empty()) {
        evidence.excuse_offences(first, evidence.get({}, 1));
    }
    for (std::size_t run = 1; run < first_plain_runs && !is_red(); ++run) {
        evidence.get({}, run);
    }
    for (auto row = tried.begin(); row != tried.end() && !evidence.stopped() && !is_red(); ++row) {
        if (const auto variations = vary(*row->condition, runs_)) {
            row->notes = variations->gaps;
            if (row->condition == &conditions::order) {
                orders.explore(variations->settings, 2 * runs_);
            }
            try_settings(*row, {}, *variations);
        } else if (!evidence.stopped()) {
            *row = {row->condition, Tried::Kind::skipped, {}, {variations.error().message}};
        }
    }
    Tried* order = row_of(conditions::order);
    const bool polluted = order != nullptr && evidence.fails({}) && orders.explain_first_run();
    if (is_red() && !polluted) {
        explain();
    }
    if (order == nullptr) {
        return;
    }
    // Where polluters explain the failure the user has the answer, so fewer orders are tried.
    if (is_red() && order->kind == Tried::Kind::untried) {
        if (const auto variations = vary(conditions::order, polluted ? 1 : runs_)) {
            orders.explore(variations->settings, polluted ? runs_ : 2 * runs_);
        }
    }
    const auto first = std::ranges::find_if(findings, [](const Finding& finding) {
        return finding.setting.name == conditions::order.name;
    });
    if (first != findings.end()) {
        order->kind = first->confirmed ? Tried::Kind::found : Tried::Kind::unconfirmed;
        order->count = first->count;
    }
}

void Inquiry::try_settings(Tried& row, const Experiment& control, const Variations& variations) {
    const bool control_fails = evidence.fails(control);
    std::optional<std::string> missed;
    bool partial = false;
    for (const Variation& setting : variations.settings) {
        const Observation& run = evidence.get(experiment_for(setting));
        // What looks like a collision may be one test polluting another in the same process.
        if (row.condition == &conditions::parallel) {
            orders.explain(setting);
        }
        if (evidence.stopped()) {
            return;
        }
        if (run.missed) {
            missed = run.missed;
        } else if (evidence.failed(run) != control_fails) {
            confirm(row, control, setting, variations);
            return;
        } else {
            row.count.add(control_fails);
            missed = run.unreached ? run.unreached : missed;
            partial = partial || run.unreached;
        }
    }
    row.kind = row.count.runs > 0 && !partial ? Tried::Kind::passed : Tried::Kind::skipped;
    if (row.kind == Tried::Kind::skipped) {
        row.notes = {missed.value_or("")};
    }
}

void Inquiry::confirm(Tried& row, const Experiment& control, const Variation& setting,
                      const Variations& variations) {
    const Experiment whole = experiment_for(setting);
    auto finding = evidence.compare(control, whole, "", !evidence.fails(control));
    row = {row.condition, Tried::Kind::unconfirmed, evidence.count(whole)};
    if (!finding) {
        return;
    }
    finding->setting = setting;
    finding->cure = variations.cure;
    if (finding->confirmed) {
        row.kind = Tried::Kind::found;
        const std::vector<std::string>& own = evidence.get(whole).suspects;
        narrow(*finding, own.empty() ? variations.suspects : own);
        name_victims(*finding);
        for (const Finding& earlier : findings) {
            if (earlier.confirmed && setting.name != conditions::order.name &&
                conditions::root_of(earlier.setting) == conditions::root_of(finding->setting) &&
                std::ranges::includes(earlier.victims, finding->victims)) {
                row.notes = {"taken for the same fault as " + earlier.setting.name};
                return;
            }
        }
    }
    findings.push_back(std::move(*finding));
}

/// Gives the finding's setting as few of the values as still flip the verdict, if any do.
void Inquiry::narrow(Finding& finding, const std::vector<std::string>& values) {
    Variation part = finding.setting;
    const std::size_t tries =
        tries_for(finding.count, conditions::find(part.name).value()->momentary);
    const auto flips = [&](const Subset& chosen) {
        part.values = chosen_from(values, chosen);
        return std::ranges::any_of(indices(tries), [&](std::size_t number) {
            const Observation& run = evidence.get(experiment_for(part), number);
            return !run.missed && evidence.failed(run) != finding.helps();
        });
    };
    if (const Subset needed = minimise({indices(values.size()), 0, most_named}, flips).members;
        !needed.empty()) {
        finding.setting.values = chosen_from(values, needed);
        finding.with = experiment_for(finding.setting);
    }
}

/// Takes one more run, unless the finding is one of order.
void Inquiry::name_victims(Finding& finding) {
    const Variation& setting = finding.setting;
    if (setting.name == conditions::parallel.name && setting.values.size() > 1) {
        const Observation& apart =
            evidence.get(experiment_for({natural_order.name, setting.values, setting.seed}));
        finding.victims = setting.values;
        finding.pass_apart = !apart.missed && !evidence.failed(apart);
    } else if (!finding.with.steers_tests()) {
        Experiment failing = finding.helps() ? finding.without : finding.with;
        failing.changes.push_back(experiment_for(natural_order).changes.front());
        finding.victims = orders.unexplained(failing);
        std::ranges::sort(finding.victims);
    }
}

/// With no control, one of the condition's own settings that passes twice is the control.
void Inquiry::explain_by(const Condition& condition, std::optional<Experiment> control,
                         std::size_t count) {
    Tried* row = row_of(condition);
    if (row == nullptr || evidence.stopped()) {
        return;
    }
    const auto variations = vary(condition, count);
    for (std::size_t index = 0; variations && !control && index < variations->settings.size();) {
        const Experiment setting = experiment_for(variations->settings[index++]);
        if (!evidence.fails(setting) && !evidence.failed(evidence.get(setting, 1))) {
            control = setting;
        }
    }
    Tried attempt{&condition};
    if (variations && control) {
        try_settings(attempt, *control, *variations);
    }
    if (attempt.kind == Tried::Kind::found) {
        *row = attempt;
    }
}

void Inquiry::explain() {
    evidence.get({}, runs_to_call_it_red - 1);
    const bool flaky = evidence.count({}).mixed();
    // What merely seemed to fail under a condition is now put down to the command.
    std::erase_if(findings, [](const Finding& finding) {
        return !finding.confirmed && finding.without.changes.empty();
    });
    const auto is_explained = [this, known = findings.size()] { return findings.size() > known; };
    if (flaky) {
        evidence.get({}, runs_to_count_flakiness - 1);
        explain_by(conditions::hash, {}, settings_to_pin_a_flake);
    }
    const Experiment natural = experiment_for(natural_order);
    bool fails_in_order = false;
    if (row_of(conditions::order) != nullptr || row_of(conditions::parallel) != nullptr) {
        // A plugin may shuffle the tests, so that the natural order is another each time.
        const std::size_t runs = flaky && !is_explained() ? runs_to_count_flakiness : 1;
        for (std::size_t run = 0; run < runs && !fails_in_order && !evidence.get(natural).missed;) {
            fails_in_order = evidence.get(natural, run).failed;
            orders.explain(natural_order, run++);
        }
        if (!fails_in_order && !is_explained()) {
            explain_by(conditions::parallel, natural, settings_to_provoke_a_race);
        }
    }
    for (const Condition* condition : conditions::catalogue()) {
        if (is_explained() || !condition->may_help) {
            continue;
        }
        if (flaky && (condition == &conditions::order || condition == &conditions::listing)) {
            explain_by(*condition, {}, runs_to_count_flakiness);
        } else if (!flaky && (!condition->steers || fails_in_order)) {
            explain_by(*condition, condition->steers ? natural : Experiment(),
                       settings_to_turn_red_green);
        }
    }
}

} // namespace belljar::diagnose
