#pragma once

#include "belljar/plan/environment.hpp"
#include "belljar/plan/mounts.hpp"
#include "belljar/plan/table.hpp"
#include "belljar/plan/traps.hpp"

namespace belljar::plan {

/// What the command may do: all that the supervisor needs of a plan.
struct Restrictions {
    Backend backend = Backend::namespaces;
    Table table;
    Mounts mounts;
    /// Links near the checkout's top that the kernel would follow to files which are to look
    /// absent.
    std::vector<std::string> links_to_absent;
    policy::Choice<policy::Network> network;
    std::vector<policy::Address> reachable; ///< In a listed network, besides the run's own.
    Traps traps = 0;

    bool ledger_writes_fail = true;
    bool discarded_writes_fail = false;
    policy::KnownList known;
    bool learning = false;     ///< Every write that belljar.known could list is taken for known.
    bool finds_nested = false; ///< A policy deeper in the project counts once a write gets there.
    std::vector<std::string> policy_files; ///< Those that have been read.

    PrivateDirectories directories;
    std::string project;
    std::string git_top;
    std::string home; ///< With no links in it.
};

/// How a policy or belljar.known spells a path: relative to the project, or from ~/, or absolute.
std::string spell(const std::string& path, const std::string& project, const std::string& home);

} // namespace belljar::plan
