#pragma once

#include "belljar/diagnose/switches.hpp"
#include "belljar/sandbox/run.hpp"

#include <map>
#include <set>

namespace belljar::diagnose {

/// Personal files as switches for a search. Turning one on hides a file that the policy lets the
/// command see, or shows one that it withholds. No file is touched.
class FileSuspects : public Switches {
public:
    enum class Change { hide, show };
    using Paths = std::vector<std::string>;

    /// `paths` are absolute, and those in `read` go first. Each of `whole_directories` holds
    /// nothing but some of `paths`. `request` outlives this object.
    FileSuspects(const sandbox::Request& request, Change change, Paths paths,
                 const std::set<std::string>& whole_directories, const std::set<std::string>& read);

    Subset all() const { return indices(paths_.size()); }
    Subset read() const { return indices(read_count_); }

    /// The chosen paths. A directory stands in for many files if all of its own are chosen.
    Paths paths(const Subset& chosen) const;

    report::CulpritKind kind() const override { return report::CulpritKind::file; }
    std::string name(std::size_t index) const override { return paths_[index]; }
    void apply(policy::Policy& policy, const Subset& chosen) const override;
    std::vector<std::string> flags(const Subset& chosen) const override;
    std::string label(const Subset& chosen) const override;
    std::string with(const Subset& cause) const override;
    std::string effect(std::size_t index, bool helps) const override;
    std::string cure(const Subset& cause, bool helps) const override;

private:
    const sandbox::Request& request_;
    Change change_;
    Paths paths_;
    std::size_t read_count_ = 0;
    std::map<std::string, std::size_t, std::less<>> directory_sizes_;
};

/// What the command can see of HOME and of the project's untracked files, but for its own tests.
FileSuspects visible_files(const sandbox::Request& request, const std::set<std::string>& read);

/// What an empty HOME and the policy's `hide` keep from the command.
FileSuspects withheld_files(const sandbox::Request& request, const std::set<std::string>& read);

/// Has the policy keep no file from the command.
void withhold_no_file(policy::Policy& policy);

} // namespace belljar::diagnose
