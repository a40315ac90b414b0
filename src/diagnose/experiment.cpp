#include "belljar/diagnose/experiment.hpp"

#include "belljar/policy/draft.hpp"
#include "belljar/policy/entries.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::diagnose {
namespace {

/// The name as --pass accepts it. One that looks like a slip, such as "A B", needs wildcards.
std::string spelling(std::string name) {
    if (policy::checked_name(name, policy::Wildcards::yes).value_or("") != name) {
        std::ranges::replace_if(
            name, [](unsigned char byte) { return std::isalnum(byte) == 0 && byte != '_'; }, '?');
    }
    return name;
}

/// The option and its value.
std::pair<std::string, std::string> option_for(const Change& change) {
    using enum Change::Kind;
    switch (change.kind) {
    case pass: return {"--pass", spelling(change.name)};
    case unset: return {"--unset", spelling(change.name)};
    case show: return {"--show", policy::escape_glob(change.name)};
    case hide: return {"--hide", policy::escape_glob(change.name)};
    case all_files: return {"belljar why", ""};
    case stream: return {"--condition", "terminal=" + change.name};
    default: return {"--condition", change.name + (change.value.empty() ? "" : "=") + change.value};
    }
}

bool is_condition(const Change& change) { return change.kind >= Change::Kind::stream; }

void withhold_no_file(policy::Policy& policy, const policy::Origin& origin) {
    if (policy.home.value == policy::Home::empty) {
        policy.home = {policy::Home::private_, origin};
    }
    std::erase_if(policy.paths, [](const policy::PathRule& rule) {
        return rule.kind == policy::PathClass::hide && rule.origin.layer != policy::Layer::flag;
    });
}

} // namespace

Result<conditions::Replay> Experiment::apply(policy::Policy& policy) const {
    conditions::Replay replay;
    replay.set_seed(seed);
    for (const Change& change : changes) {
        using enum Change::Kind;
        const auto [option, value] = option_for(change);
        const policy::Origin origin{policy::Layer::flag, option};
        switch (change.kind) {
        case pass: policy.pass.push_back({change.name, origin}); break;
        case unset: policy.unset.push_back({change.name, origin}); break;
        case show: policy.paths.push_back({policy::PathClass::show, value, "/", origin}); break;
        case hide: policy.paths.push_back({policy::PathClass::hide, value, "/", origin}); break;
        case all_files: withhold_no_file(policy, origin); break;
        default:
            if (const auto added = replay.add(value); !added) {
                return failure(added);
            }
        }
    }
    return replay;
}

std::vector<std::string> Experiment::flags() const {
    std::vector<std::string> words;
    for (const Change& change : changes) {
        const auto [option, value] = option_for(change);
        if (value.starts_with('-')) {
            words.push_back(fmt::format("{}={}", option, value));
        } else {
            words.insert(words.end(), {option, value});
        }
    }
    if (std::ranges::any_of(changes, is_condition)) {
        words.insert(words.end(), {"--seed", std::to_string(seed)});
    }
    return words;
}

std::string Experiment::label() const {
    if (changes.empty()) {
        return "as it stands";
    }
    const auto some = [&](std::string_view noun) {
        return changes.size() <= 2 ? names_of(changes) : sys::counted(changes.size(), noun);
    };
    using enum Change::Kind;
    switch (changes.front().kind) {
    case pass:
    case unset:
    case stream: return some("setting") + " as yours";
    case show: return some("file") + " shown";
    case hide: return some("file") + " hidden";
    case all_files: return "all your files";
    default:
        return option_for(changes.front()).second +
               (changes.size() == 1 ? "" : fmt::format(" and {} more", changes.size() - 1));
    }
}

bool Experiment::steers_tests() const {
    return std::ranges::any_of(changes, [](const Change& change) {
        return change.kind == Change::Kind::condition &&
               conditions::find(change.name).value()->steers;
    });
}

Experiment experiment_for(const conditions::Variation& setting) {
    Experiment experiment{.seed = setting.seed};
    for (const std::string& value : setting.values) {
        experiment.changes.push_back({Change::Kind::condition, setting.name, value});
    }
    if (setting.values.empty() && !setting.name.empty()) {
        experiment.changes.push_back({Change::Kind::condition, setting.name});
    }
    if (setting.without_defaults) {
        experiment.changes.push_back({Change::Kind::condition, "defaults"});
    }
    return experiment;
}

std::string names_of(const Changes& changes) {
    std::vector<std::string> names;
    std::ranges::transform(changes, std::back_inserter(names), &Change::name);
    return sys::join(names, " and ");
}

} // namespace belljar::diagnose
