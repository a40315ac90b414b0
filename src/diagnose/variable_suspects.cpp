#include "belljar/diagnose/variable_suspects.hpp"

#include "belljar/plan/patterns.hpp"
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

std::string option_for(const Difference& difference) {
    return difference.caller_has_it ? "--pass" : "--unset";
}

} // namespace

VariableSuspects::VariableSuspects(const host::Caller& caller, const plan::Variables& clean,
                                   const policy::Policy& policy) {
    for (const auto& [name, value] : caller.environment) {
        const auto inside = clean.find(name);
        if (inside == clean.end()) {
            variables_.push_back({name});
        } else if (inside->second.value != value) {
            variables_.push_back({name, true, inside->second.origin});
        }
    }
    for (const auto& [name, variable] : clean) {
        if (caller.variable(name) == nullptr) {
            variables_.push_back({name, false, variable.origin});
        }
    }
    std::erase_if(variables_, [&](const Difference& difference) {
        const auto fixes_it = [&](const auto& rule) {
            return rule.origin.layer == policy::Layer::flag && rule.name == difference.name;
        };
        // Under Landlock an empty HOME has another path. Its files are the suspects for that.
        return (difference.name == "HOME" && policy.home.value == policy::Home::empty) ||
               std::ranges::any_of(policy.set, fixes_it) ||
               std::ranges::any_of(policy.unset, fixes_it);
    });
    // A name that reads as a pattern passes others with it. Coming last, it is blamed only if none
    // of those others is enough.
    std::stable_partition(variables_.begin(), variables_.end(),
                          [](const Difference& one) { return !plan::is_glob(one.name); });
}

std::size_t VariableSuspects::put_first(const std::vector<std::string>& sorted_names) {
    const auto was_read = [&](const Difference& one) {
        return !plan::is_glob(one.name) && std::ranges::binary_search(sorted_names, one.name);
    };
    return std::stable_partition(variables_.begin(), variables_.end(), was_read) -
           variables_.begin();
}

void VariableSuspects::apply(policy::Policy& policy, const Subset& chosen) const {
    for (const std::size_t index : chosen) {
        const Difference& difference = variables_[index];
        (difference.caller_has_it ? policy.pass : policy.unset)
            .push_back({difference.name, {policy::Layer::flag, option_for(difference)}});
    }
}

std::vector<std::string> VariableSuspects::flags(const Subset& chosen) const {
    std::vector<std::string> flags;
    for (const std::size_t index : chosen) {
        const Difference& difference = variables_[index];
        const std::string name = spelling(difference.name);
        if (name.starts_with('-')) {
            flags.push_back(option_for(difference) + '=' + name);
        } else {
            flags.insert(flags.end(), {option_for(difference), name});
        }
    }
    return flags;
}

std::string VariableSuspects::label(const Subset& chosen) const {
    if (chosen.empty()) {
        return "the clean environment";
    }
    if (chosen.size() == variables_.size()) {
        return "your environment";
    }
    return chosen.size() <= 2
               ? names(chosen) + " as yours"
               : fmt::format("{} of {} variables as yours", chosen.size(), variables_.size());
}

std::string VariableSuspects::with(const Subset& cause) const {
    return cause.size() == 1 ? "As you have it" : "As you have them";
}

std::string VariableSuspects::effect(std::size_t index, bool helps) const {
    const Difference& variable = variables_[index];
    if (!variable.set_by) {
        return helps ? "the command needs it, and the policy withholds it"
                     : "it leaks in from your environment and breaks the command";
    }
    const std::string belljars = fmt::format("belljar's value ({})", *variable.set_by);
    const std::string yours =
        variable.caller_has_it ? "with yours" : "with it unset, as you have it";
    return helps ? fmt::format("the command fails with {} and passes {}", belljars, yours)
                 : fmt::format("the command passes with {} and fails {}", belljars, yours);
}

std::string VariableSuspects::cure(const Subset& cause, bool helps) const {
    if (!helps) {
        return "run the tests under belljar, or have them set or clear it themselves.";
    }
    return variables_[cause.front()].set_by
               ? "give it the value that the tests need under env.set."
               : "list it under env.pass, or give it a value under env.set.";
}

} // namespace belljar::diagnose
