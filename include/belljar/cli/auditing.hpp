#pragma once

#include "belljar/audit/audit.hpp"
#include "belljar/cli/verb.hpp"

// What `audit` and `init -- CMD` share.
namespace belljar::cli {

Option in_place_option(audit::AuditOptions& settings);

/// Audits the command, says what was found, and concludes the report with the command's outcome.
Result<audit::AuditResult> run_audit(Invocation& invocation, audit::AuditOptions settings);

} // namespace belljar::cli
