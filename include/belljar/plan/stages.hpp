#pragma once

#include "belljar/plan/plan.hpp"

// The stages of make_plan after lay_out(), in order.
namespace belljar::plan {

using Rules = std::vector<Rule>;

/// Shows, in empty directories, what rules list and what the command cannot do without.
void reveal(Plan& plan, const Rules& rules, const Inputs& in);
/// The presets' files that go in the private directories. It comes after plan_mounts().
void add_private_tool_files(Plan& plan, const Inputs& in);

/// Fills `plan.mounts` from the table.
void plan_mounts(Plan& plan, const Inputs& in);

/// Chooses what the supervisor traps.
void brief_supervisor(Plan& plan, const Inputs& in);
/// Or, where there is none, says what is lost, and fails if a rule would not hold.
Result<> check_kernel_alone(Plan& plan, const Inputs& in);

/// Notes the first argument of the command that names a path whose writes will be lost.
void hint_at_lost_arguments(Plan& plan, const Inputs& in);

/// For any stage: fails, or under --best-effort notes the shortfall and goes on.
Result<> refuse(Plan& plan, const Inputs& in, const std::string& shortfall,
                std::string_view remedy);

} // namespace belljar::plan
