#pragma once

#include "belljar/report/findings.hpp"

// Findings in the forms that GitHub Actions reads. Users' text stays text in both.
namespace belljar::report {

/// A workflow command for each finding, which GitHub shows at its line of the pull request.
std::string workflow_commands(const std::vector<Finding>& findings, const policy::Policy& policy);

/// Markdown for the job's summary page.
std::string step_summary(const std::vector<Finding>& findings, const policy::Policy& policy,
                         std::string_view verb, int exit_code);

} // namespace belljar::report
