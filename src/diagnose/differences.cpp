#include "belljar/diagnose/differences.hpp"

#include "belljar/plan/patterns.hpp"
#include "belljar/policy/entries.hpp"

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

Differences differences(const host::Caller& caller, const plan::Variables& clean,
                        const policy::Policy& policy) {
    Differences all;
    for (const auto& [name, value] : caller.environment) {
        const auto inside = clean.find(name);
        if (inside == clean.end()) {
            all.push_back({name});
        } else if (inside->second.value != value) {
            all.push_back({name, true, inside->second.origin});
        }
    }
    for (const auto& [name, variable] : clean) {
        if (caller.variable(name) == nullptr) {
            all.push_back({name, false, variable.origin});
        }
    }
    std::erase_if(all, [&](const Difference& difference) {
        const auto fixes_it = [&](const auto& rule) {
            return rule.origin.layer == policy::Layer::flag && rule.name == difference.name;
        };
        return std::ranges::any_of(policy.set, fixes_it) ||
               std::ranges::any_of(policy.unset, fixes_it);
    });
    // A name that reads as a pattern passes others with it. Coming last, it is blamed only if none
    // of those others is enough.
    std::stable_partition(all.begin(), all.end(),
                          [](const Difference& one) { return !plan::is_glob(one.name); });
    return all;
}

std::size_t put_first(Differences& all, const std::vector<std::string>& sorted_names) {
    const auto was_read = [&](const Difference& one) {
        return !plan::is_glob(one.name) && std::ranges::binary_search(sorted_names, one.name);
    };
    return std::stable_partition(all.begin(), all.end(), was_read) - all.begin();
}

void restore(policy::Policy& policy, const Differences& all, const Subset& chosen) {
    for (const std::size_t index : chosen) {
        const Difference& difference = all[index];
        (difference.caller_has_it ? policy.pass : policy.unset)
            .push_back({difference.name, {policy::Layer::flag, option_for(difference)}});
    }
}

std::vector<std::string> flags_to_restore(const Differences& all, const Subset& chosen) {
    std::vector<std::string> flags;
    for (const std::size_t index : chosen) {
        const Difference& difference = all[index];
        const std::string name = spelling(difference.name);
        if (name.starts_with('-')) {
            flags.push_back(option_for(difference) + '=' + name);
        } else {
            flags.insert(flags.end(), {option_for(difference), name});
        }
    }
    return flags;
}

} // namespace belljar::diagnose
