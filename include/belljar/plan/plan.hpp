#pragma once

#include "belljar/host/features.hpp"
#include "belljar/plan/environment.hpp"
#include "belljar/plan/restrictions.hpp"
#include "belljar/sys/notes.hpp"

#include <sys/stat.h>

namespace belljar::plan {

/// All that a plan is made from.
struct Inputs {
    const policy::Policy& policy;
    const host::Caller& caller;
    const Options& options;
    const std::vector<std::string>& command;
    const host::Features& host;
    const host::Disk& disk;

    std::string run_name;  ///< Random. It names the private directories.
    bool terminal = false; ///< Output goes to a terminal.
    bool poses = false;    ///< The command is to run under another user id.
    /// Set if a verb wants to hear from the supervisor: the calls that it needs besides writes.
    std::optional<Traps> observers;
};

/// A placeholder is an empty file or directory that gives a missing path something to mount on.
/// It has the sticky bit, so a file with that bit may be one that another run is about to remove.
/// Shared directories such as /tmp have the bit too, but anyone may write to them.
inline bool may_be_placeholder(mode_t mode) {
    return (mode & (S_ISVTX | S_IWGRP | S_IWOTH)) == S_ISVTX;
}

/// A file that an empty HOME starts with.
struct Copy {
    std::string path;
    host::Resolved original;
};

/// A sandbox, decided in full and not yet built.
struct Plan : Restrictions {
    Variables environment;
    std::vector<int> keep_fds;

    bool directories_on_disk = false; ///< Else they are in the sandbox's own /tmp.
    bool directories_noexec = false;
    /// A directory of the host for what would otherwise be in a tmpfs; usually empty.
    std::string storage;
    bool temporary_in_storage = false; ///< The sandbox's own /tmp and /var/tmp, and an empty HOME.
    bool layers_in_storage = false;    ///< What is written to overlays.

    std::vector<Area> placeholders;
    std::vector<host::Link> links; ///< To make in empty directories; they lead to what is shown.
    std::vector<Copy> copies;
    std::vector<std::string> removals; ///< To take out of a throwaway view.

    bool user_namespace = false;
    bool hides_owners = false; ///< It maps one user, so the files of all others show as nobody's.
    bool pid_namespace = false;
    bool private_network = false;
    bool scope_signals = false; ///< Landlock keeps them within the sandbox.
    bool watch = false;
    bool retry = false; ///< Programs get the library that repeats a call after EINTR.

    Notes notes;
    Notes failure_notes; ///< What seldom matters. It is told by `explain`, and after a failure.

    void note(Severity severity, std::string text) { notes.push_back({severity, std::move(text)}); }
};

/// Changes nothing, and sees the host only through `inputs`.
/// Fails if the host cannot give protection that was asked for, unless that is best effort.
Result<Plan> make_plan(const Inputs& inputs);

} // namespace belljar::plan
