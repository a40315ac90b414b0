#pragma once

#include "belljar/audit/audit.hpp"
#include "belljar/cli/verb.hpp"

// What `audit` and `init -- CMD` share.
namespace belljar::cli {

Option in_place_option(audit::Settings& settings);

/// Audits the command, says what was found, and concludes the report with the command's outcome.
Result<audit::Findings> run_audit(Invocation& invocation, audit::Settings settings);

} // namespace belljar::cli
