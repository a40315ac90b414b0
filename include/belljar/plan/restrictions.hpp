#pragma once

#include "belljar/plan/areas.hpp"
#include "belljar/plan/environment.hpp"
#include "belljar/plan/path_set.hpp"
#include "belljar/plan/traps.hpp"

namespace belljar::plan {

/// The origin of the ledgers that are the policy's own files.
inline constexpr const char* policy_file_origin = "belljar itself";

/// What the command may do. Mounts or Landlock enforce the areas, and the supervisor all the rest.
struct Restrictions {
    Backend backend = Backend::namespaces;
    Areas areas;
    PathSet ledgers;
    PathSet writable; ///< The exceptions in a protected project.
    PathSet hidden;
    /// If set, the command reaches only these and its own listeners.
    std::optional<std::vector<policy::Address>> reachable;
    std::string network_origin;
    Traps traps = 0;

    bool ledger_writes_fail = true;
    policy::KnownList known;
    bool learning = false;     ///< Every write that belljar.known could list is taken for known.
    bool drafting = false;     ///< The command may make new files in a protected project.
    bool finds_nested = false; ///< A policy deeper in the project counts once a write gets there.

    std::vector<std::string> policy_files; ///< Those that have been read.

    PrivateDirectories directories;
    std::string project;
    std::string home;       ///< With no links in it.
    std::string moved_home; ///< The private directory that $HOME names instead, if any.
};

} // namespace belljar::plan
