#pragma once

#include "belljar/plan/plan.hpp"

namespace belljar::plan {

/// Notes the first argument of the command that names a path whose writes will be lost.
void hint_at_lost_arguments(Plan& plan, const Inputs& in);

} // namespace belljar::plan
