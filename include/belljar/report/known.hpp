#pragma once

#include "belljar/report/report.hpp"
#include "belljar/sandbox/run.hpp"

// What a verb does about belljar.known.
namespace belljar::report {

/// For --update-known. Fails now if the file could not be written afterwards.
Result<> start_updating_known(sandbox::Request& request);

/// Once the report has every sandbox: counts the known writes in one line, and rewrites the file if
/// that was asked for, or else points out its entries that no longer occur.
Result<> settle_known(const Report& report, const sandbox::Request& request, bool quiet);

} // namespace belljar::report
