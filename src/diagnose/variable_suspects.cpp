#include "belljar/diagnose/variable_suspects.hpp"

#include "belljar/plan/patterns.hpp"

#include <algorithm>

namespace belljar::diagnose {

Changes variable_suspects(const host::Caller& caller, const plan::Variables& clean,
                          const policy::Policy& policy) {
    Changes suspects;
    for (const auto& [name, value] : caller.environment) {
        const auto inside = clean.find(name);
        if (inside == clean.end()) {
            suspects.push_back({Change::Kind::pass, name});
        } else if (inside->second.value != value) {
            suspects.push_back({Change::Kind::pass, name, inside->second.origin});
        }
    }
    for (const auto& [name, variable] : clean) {
        if (caller.variable(name) == nullptr) {
            suspects.push_back({Change::Kind::unset, name, variable.origin});
        }
    }
    std::erase_if(suspects, [&](const Change& suspect) {
        const auto fixes_it = [&](const auto& rule) {
            return rule.origin.layer == policy::Layer::flag && rule.name == suspect.name;
        };
        // Under Landlock an empty HOME has another path. Its files are the suspects for that.
        return (suspect.name == "HOME" && policy.home.value == policy::Home::empty) ||
               std::ranges::any_of(policy.set, fixes_it) ||
               std::ranges::any_of(policy.unset, fixes_it);
    });
    // A name that reads as a pattern passes others with it. Coming last, it is blamed only if none
    // of those others is enough.
    std::stable_partition(suspects.begin(), suspects.end(),
                          [](const Change& one) { return !plan::is_glob(one.name); });
    return suspects;
}

std::size_t put_first(Changes& suspects, const std::vector<std::string>& sorted_names) {
    const auto was_read = [&](const Change& one) {
        return !plan::is_glob(one.name) && std::ranges::binary_search(sorted_names, one.name);
    };
    return std::stable_partition(suspects.begin(), suspects.end(), was_read) - suspects.begin();
}

} // namespace belljar::diagnose
