#pragma once

#include "belljar/plan/table.hpp"

// From a policy to the rows of its table. Nothing here depends on the backend.
namespace belljar::plan {

struct Layout {
    Table table;
    std::vector<Rule> rules; ///< The policy's, `show` among them.
    Notes notes;
};

Layout lay_out(const policy::Policy& policy, const host::Caller& caller, const host::Disk& disk);

/// Adds the rows of a policy that policy::nested_ledgers() has found. Returns what to tell.
Notes add_nested_policy(Table& table, const policy::Policy& nested, const host::Caller& caller,
                        const host::Disk& disk);

} // namespace belljar::plan
