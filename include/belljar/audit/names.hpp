#pragma once

#include "belljar/sandbox/run.hpp"

namespace belljar::audit {

struct NamesRead {
    sandbox::Outcome outcome;
    /// Sorted. Only names that the caller or the sandbox has, and only a lead: a process that
    /// cannot be observed may have read others.
    std::vector<std::string> names;
};

/// Runs the request in one sandbox with the audit library loaded, and says which variables were
/// read. A read of a value that the command set itself does not count.
Result<NamesRead> run_for_names(sandbox::Request request);

} // namespace belljar::audit
