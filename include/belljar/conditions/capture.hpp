#pragma once

#include "belljar/sandbox/run.hpp"
#include "belljar/sys/fd.hpp"

namespace belljar::conditions {

enum class Output { discard, keep };

struct Captured {
    sandbox::Outcome outcome;
    sys::Fd output; ///< What took the command's stdout.
};

using Launch = std::function<Result<sandbox::Outcome>(const sandbox::Request&)>;

/// Runs a sandbox out of the user's sight: a session of its own, no input, and no output shown.
Result<Captured> capture(sandbox::Request request, Output output,
                         const Launch& launch = sandbox::run);

/// The stdout of a tool that is run, in place of the request's command, under the same rules.
Result<std::string> ask(sandbox::Request request, std::vector<std::string> tool);

} // namespace belljar::conditions
