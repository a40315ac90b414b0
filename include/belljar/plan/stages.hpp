#pragma once

#include "belljar/plan/plan.hpp"

// The stages of make_plan, in order.
namespace belljar::plan {

/// Fills `plan.areas` with what the policy and the defaults ask for.
void lay_out(Plan& plan, const std::vector<Rule>& rules, const Inputs& inputs);

// One of these then turns the areas into what the backend can do, and notes the differences.
void fit_to_namespaces(Plan& plan, const std::vector<Rule>& rules, const Inputs& inputs);
void fit_to_landlock(Plan& plan, const Inputs& inputs);

/// Decides whether the supervisor runs, and whether the ledgers are safe if it does not.
Result<> decide_watch(Plan& plan, const Inputs& inputs);

// What those stages share.

/// Fails, or under --best-effort notes the shortfall and goes on.
Result<> refuse(Plan& plan, const Inputs& inputs, const std::string& shortfall,
                std::string_view remedy);

/// Drops the areas that say the same as the one around them.
void drop_redundant(Areas& areas);

/// Lists an area that is missing, or is another run's placeholder, in `plan.placeholders`.
void ask_for_placeholder(Plan& plan, const Area& area);

} // namespace belljar::plan
