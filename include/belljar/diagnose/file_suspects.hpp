#pragma once

#include "belljar/diagnose/experiment.hpp"
#include "belljar/diagnose/minimise.hpp"

#include <map>
#include <set>

namespace belljar::diagnose {

/// Personal files as switches for a search. Turning one on hides a file that the policy lets the
/// command see, or shows one that it withholds. No file is touched.
class FileSuspects {
public:
    using Paths = std::vector<std::string>;

    /// `paths` are absolute, and those in `read` go first. Each of `whole_directories` holds
    /// nothing but some of `paths`.
    FileSuspects(Change::Kind change, Paths paths, const std::set<std::string>& whole_directories,
                 const std::set<std::string>& read);

    Subset all() const { return indices(paths_.size()); }
    Subset read() const { return indices(read_count_); }

    /// The chosen paths. A directory stands in for many files if all of its own are chosen.
    Paths paths(const Subset& chosen) const;

    Experiment experiment(const Subset& chosen) const;

private:
    Change::Kind change_;
    Paths paths_;
    std::size_t read_count_ = 0;
    std::map<std::string, std::size_t, std::less<>> directory_sizes_;
};

/// What the command can see of HOME and of the project's untracked files, but for its own tests.
FileSuspects visible_files(const sandbox::Request& request, const std::set<std::string>& read);

/// What an empty HOME and the policy's `hide` keep from the command.
FileSuspects withheld_files(const sandbox::Request& request, const std::set<std::string>& read);

/// The line for the policy, for files that are all hidden or all shown. `helps` says that the
/// command passes that way.
std::string cure_for_files(const Changes& files, bool helps, const sandbox::Request& request);

} // namespace belljar::diagnose
