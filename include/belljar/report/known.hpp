#pragma once

#include "belljar/report/report.hpp"
#include "belljar/sandbox/run.hpp"

// What a verb does about belljar.known.
namespace belljar::report {

/// The glob for each path that a learning run has added, addresses aside. `init` drafts the same.
std::map<std::string, std::string> learnt_globs(const std::vector<policy::KnownWrite>& added,
                                                const std::vector<watch::Attempt>& attempts,
                                                const sandbox::Request& request);

/// For --update-known. Fails now if the file could not be written afterwards.
Result<> start_updating_known(sandbox::Request& request);

/// Once the report has every sandbox: counts the known writes in one line, and rewrites the file if
/// that was asked for, or else points out its entries that no longer occur. For `each`, it
/// also lists the discarded writes of all its sandboxes.
Result<> settle_known(const Report& report, const sandbox::Request& request, bool quiet);

} // namespace belljar::report
