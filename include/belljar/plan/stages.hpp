#pragma once

#include "belljar/plan/plan.hpp"

// The stages of make_plan, in order.
namespace belljar::plan {

using Rules = std::vector<Rule>;

/// Fills `plan.areas` and the sets of paths with what the policy and the defaults ask for.
void lay_out(Plan& plan, const Rules& rules, const Inputs& in);

/// Shows, in empty areas, what rules list and what the command cannot do without.
void reveal(Plan& plan, const Rules& rules, const Inputs& in);

// One of these then turns the areas into what the backend can do, and notes the differences.
void fit_to_namespaces(Plan& plan, const Inputs& in);
void fit_to_landlock(Plan& plan, const Rules& rules, const Inputs& in);

/// Decides whether the supervisor runs and what it traps, or whether the rules hold without it.
Result<> decide_supervision(Plan& plan, const Inputs& in);

// What those stages share.

/// Fails, or under --best-effort notes the shortfall and goes on.
Result<> refuse(Plan& plan, const Inputs& in, const std::string& shortfall,
                std::string_view remedy);

/// "PATH (ORIGIN)".
std::string name_of(const Area& area);

/// An area that is read-only because no rule says otherwise. Under `strict` it is a ledger.
Area read_only_by_default(host::Resolved file, policy::Origin origin, const Inputs& in);

/// For a private area that this host cannot give.
void make_read_only(Area& area, const Inputs& in);

/// Drops the areas that say the same as the one around them.
void drop_redundant(Areas& areas);

/// Sees to it that the area will exist for as long as the run does. Returns false if it cannot.
bool make_sure_of(Plan& plan, const Area& area, const Inputs& in);

} // namespace belljar::plan
