#pragma once

#include "belljar/diagnose/experiment.hpp"
#include "belljar/diagnose/minimise.hpp"

#include <map>
#include <set>

namespace belljar::diagnose {

using Names = std::set<std::string>;

/// What a command may inherit, as switches for a search: variables, streams or files.
class Suspects {
public:
    /// Those that are named in `read` go first. Each of `whole_directories` holds nothing but some
    /// of the files.
    Suspects(Changes changes, const Names& read, const Names& whole_directories = {});

    Subset all() const { return indices(changes_.size()); }
    Subset read() const { return indices(read_count_); }

    /// A directory stands in for many files if all of its own are chosen.
    Experiment operator()(const Subset& chosen) const;

private:
    using Counts = std::map<std::string, std::size_t, std::less<>>;

    Counts count_by_directory(const Subset& chosen) const;

    Changes changes_;
    std::size_t read_count_ = 0;
    Counts directory_sizes_;
};

/// The variables that are not the same in the caller's environment as in the clean one, but for
/// those that --set or --unset fixes for every trial.
Changes variable_suspects(const host::Caller& caller, const plan::Variables& clean,
                          const policy::Policy& policy);

/// What the command can see of HOME and of the project's untracked files, but for its own tests.
Suspects visible_files(const sandbox::Request& request, const Names& read);

/// What an empty HOME and the policy's `hide` keep from the command.
Suspects withheld_files(const sandbox::Request& request, const Names& read);

/// The line for the policy, for files that are all hidden or all shown. `helps` says that the
/// command passes that way.
std::string cure_for_files(const Changes& files, bool helps, const sandbox::Request& request);

} // namespace belljar::diagnose
