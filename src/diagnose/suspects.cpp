#include "belljar/diagnose/suspects.hpp"

#include "belljar/plan/patterns.hpp"
#include "belljar/sys/path.hpp"

#include <algorithm>

namespace belljar::diagnose {

Suspects::Suspects(Changes changes, const Names& read, const Names& whole_directories)
    : changes_(std::move(changes)) {
    const auto unread =
        std::stable_partition(changes_.begin(), changes_.end(),
                              [&](const Change& one) { return read.contains(one.name); });
    read_count_ = unread - changes_.begin();
    // Files of settings have names that start with a dot.
    std::stable_partition(changes_.begin(), unread,
                          [](const Change& one) { return one.name.find("/.") != sys::npos; });
    for (const std::string& directory : whole_directories) {
        directory_sizes_[directory] = 0;
    }
    directory_sizes_ = count_by_directory(all());
}

Suspects::Counts Suspects::count_by_directory(const Subset& chosen) const {
    Counts counts;
    for (const std::size_t index : chosen) {
        for (auto above = sys::parent_path(changes_[index].name); directory_sizes_.contains(above);
             above = sys::parent_path(above)) {
            ++counts[std::string(above)];
        }
    }
    return counts;
}

Experiment Suspects::operator()(const Subset& chosen) const {
    const Counts counts = count_by_directory(chosen);
    Experiment experiment;
    std::set<Change> taken;
    for (Change change : chosen_from(changes_, chosen)) {
        for (auto above = counts.find(sys::parent_path(change.name)); above != counts.end();
             above = counts.find(sys::parent_path(above->first))) {
            // No cause is this large, so a cause is always named by its files.
            if (above->second > Search().most &&
                above->second == directory_sizes_.at(above->first)) {
                change.name = above->first;
            }
        }
        if (taken.insert(change).second) {
            experiment.changes.push_back(std::move(change));
        }
    }
    return experiment;
}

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

} // namespace belljar::diagnose
