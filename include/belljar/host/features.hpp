#pragma once

#include "belljar/host/disk.hpp"

#include <set>

namespace belljar::host {

/// /tmp or one of its kind.
struct TemporaryDirectory {
    std::string path;
    bool roomy_memory = false; ///< It is a tmpfs with a gigabyte to spare, and no cap counts it.
    bool noexec = false;

    /// One directory for each user's runs, so that a sweep need not read all of /tmp.
    std::string base(uid_t user) const;
};

/// What this host can do. Much of that shows only in trying, so it starts as what is cheap to ask,
/// with the rest presumed, and each step of a set-up that fails takes one feature away.
struct Features {
    // Why each cannot be had. Empty if it can.
    std::string no_namespaces;
    std::string no_landlock;
    std::string no_listener;  ///< For seccomp. A process tree has room for one.
    std::string no_temporary; ///< Why the first of `temporary` was given up.

    int landlock_abi = 0;
    bool outer_supervisor = false; ///< An enclosing belljar has the listener, and shares it.
    bool pid_namespace = true;
    bool subreaper = true;
    std::set<std::string> no_overlay;          ///< Directories over which the kernel refused one.
    std::set<std::string> cannot_create;       ///< Directories that could not be made.
    bool tmpfs_holds_layers = true;            ///< An ordinary user's too, as from Linux 6.6.
    bool memory_capped = false;                ///< By a cgroup, which also counts files in a tmpfs.
    std::vector<TemporaryDirectory> temporary; ///< The best first.

    bool admin = false;     ///< CAP_SYS_ADMIN: namespaces need no user namespace.
    bool can_trace = false; ///< CAP_SYS_PTRACE: the supervisor can examine any user's process.
    /// The one user and group that a user namespace can map, if it cannot map all.
    std::optional<std::pair<uid_t, gid_t>> only_ids;

    /// An overlay copies a file to change it, and cannot copy ids that are not mapped.
    bool can_copy(const Resolved& file) const {
        return !only_ids || *only_ids == std::pair(file.owner, file.group);
    }
};

Features presume_features();

/// All of them, in no order of merit.
std::vector<TemporaryDirectory> temporary_directories();

} // namespace belljar::host
