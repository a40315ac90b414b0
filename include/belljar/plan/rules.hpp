#pragma once

#include "belljar/host/caller.hpp"
#include "belljar/host/disk.hpp"
#include "belljar/policy/policy.hpp"

namespace belljar::plan {

/// A path rule whose variables are expanded and whose links are followed.
struct Rule {
    policy::PathClass kind = policy::PathClass::protect;
    policy::Origin origin;
    host::Resolved file; ///< The part before the first wildcard.
    std::string glob;    ///< The rest, relative to that; usually empty.
    std::string written; ///< `file`'s path with its links not followed.
    bool slash = false;  ///< It was written with a trailing slash.
    bool personal = false;
};

struct ExpandedRules {
    std::vector<Rule> rules;
    Notes skipped; ///< One for each of the user's rules that names an unset variable.
};

ExpandedRules expand_rules(const std::vector<policy::PathRule>& paths, const host::Caller& caller,
                           const host::Disk& disk);

/// The files that fit `glob` beneath `directory` now.
std::vector<host::Resolved> expand_glob(const std::string& directory, std::string_view glob,
                                        const host::Disk& disk);

} // namespace belljar::plan
