#pragma once

#include "belljar/plan/areas.hpp"
#include "belljar/plan/environment.hpp"
#include "belljar/plan/ledgers.hpp"
#include "belljar/sys/notes.hpp"

#include <sys/stat.h>

#include <set>

namespace belljar::plan {

/// Who can watch this process tree. It has room for one seccomp listener.
enum class Listener {
    own,
    outer,       ///< An enclosing belljar's supervisor.
    unavailable, ///< Another program has it, or the kernel has none.
};

/// What one attempt at a sandbox takes the host to give. Each failed attempt lowers it.
struct Site {
    Backend backend = Backend::namespaces;
    Listener listener = Listener::own;
    bool pid_namespace = true;
    std::set<std::string> no_overlay; ///< Directories over which the kernel refused one.
    /// Set if overlays cannot keep their writes in memory: a directory for them, or "" for none.
    std::optional<std::string> layers;
    /// The one user and group that an ordinary user's namespace can map.
    std::optional<std::pair<uid_t, gid_t>> only_ids;
    int landlock_abi = 0;

    PrivateDirectories directories;
    bool directories_on_disk = false;
    bool terminal = false;
    bool observers = false; ///< A verb wants to hear from the supervisor.

    /// An overlay copies a file to change it, and cannot copy ids that are not mapped.
    bool can_copy(const host::Resolved& file) const {
        return !only_ids || *only_ids == std::pair(file.owner, file.group);
    }
};

/// All that a plan is made from.
struct Inputs {
    const policy::Policy& policy;
    const host::Caller& caller;
    const Options& options;
    const std::vector<std::string>& command;
    const Site& site;
    const host::Disk& disk;
};

/// A placeholder bears the sticky bit, by which every run knows it. Shared directories such as /tmp
/// have that bit too, but anyone may write to them.
inline bool is_placeholder(mode_t mode) {
    return (mode & (S_ISVTX | S_IWGRP | S_IWOTH)) == S_ISVTX;
}

/// A sandbox, decided in full and not yet built.
struct Plan {
    Variables environment;
    Areas areas;
    Ledgers ledgers;
    /// Links in empty areas that lead to what is shown there.
    std::vector<host::Link> links;
    /// Areas that have or need a placeholder to be mounted on. Missing ones are not in `areas`.
    std::vector<Area> placeholders;
    std::vector<std::string> hide;
    std::vector<int> keep_fds;
    bool private_network = false;
    bool watch = false;

    Notes notes;

    void note(Severity severity, std::string text) { notes.push_back({severity, std::move(text)}); }
};

/// Changes nothing, and sees the host only through `inputs`.
/// Fails if the site cannot give protection that was asked for, unless that is best effort.
Result<Plan> make_plan(const Inputs& inputs);

} // namespace belljar::plan
