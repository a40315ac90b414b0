#pragma once

#include "belljar/host/features.hpp"
#include "belljar/plan/environment.hpp"
#include "belljar/plan/restrictions.hpp"
#include "belljar/sys/notes.hpp"

namespace belljar::plan {

/// All that a plan is made from.
struct Inputs {
    const policy::Policy& policy;
    const host::Caller& caller;
    const Options& options;
    const std::vector<std::string>& command;
    const host::Features& host;
    const host::Disk& disk;

    std::string run_name;       ///< Random. It names the private directories.
    bool terminal = false;      ///< Output goes to a terminal.
    bool as_other_user = false; ///< The command is to run under another user id.
    /// Set if a verb wants to hear from the supervisor: the calls that it needs besides writes.
    std::optional<Traps> observers;
};

/// A file that an empty HOME or a private directory starts with.
struct Copy {
    std::string path;
    host::Resolved original;
    std::optional<std::string> text; ///< If set, it takes the place of the original's.
};

/// A sandbox, decided in full and not yet built.
struct Plan : Restrictions {
    Variables environment;
    std::vector<int> keep_fds;

    bool directories_on_disk = false; ///< Else they are in a tmpfs of the sandbox's own.
    bool directories_noexec = false;
    /// Missing `write` directories that no supervisor could make when they are first written.
    std::vector<std::string> directories_to_make;
    /// To make in the private directories. The links lead to what is shown.
    std::vector<host::Link> links;
    std::vector<Copy> copies;

    bool user_namespace = false;
    bool pid_namespace = false;
    bool private_network = false;
    bool scope_signals = false; ///< Landlock keeps them within the sandbox.
    bool watch = false;
    bool preload = false; ///< Programs get the library of src/retry.

    Notes notes;
    Notes failure_notes; ///< What seldom matters. It is told by `explain`, and after a failure.

    void note(Severity severity, std::string text) { notes.push_back({severity, std::move(text)}); }
};

/// Changes nothing, and sees the host only through `inputs`.
/// Fails if the host cannot give protection that was asked for, unless that is best effort.
Result<Plan> make_plan(const Inputs& inputs);

} // namespace belljar::plan
