#pragma once

#include "belljar/sandbox/run.hpp"

namespace belljar::cli {

/// Makes an output of each report file that the command line asks its runner for, as with
/// --junitxml=junit.xml. So a tracked file and a named ledger stay as safe as they were.
void allow_report_files(sandbox::Request& request);

} // namespace belljar::cli
