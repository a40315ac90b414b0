#pragma once

#include "belljar/each/finished.hpp"
#include "belljar/each/suite.hpp"

namespace belljar::each {

/// Hears of each job that has ended, from one thread at a time, and may shorten its output.
/// `outcome` is null if the job needed no sandbox.
using OnFinished = std::function<void(const Job&, Finished&, const sandbox::Outcome* outcome)>;

struct Execution {
    std::vector<Finished> results; ///< One for each job, in their order.
    std::optional<Error> error;    ///< A sandbox could not be set up, so no more were started.
};

/// Runs each job in a sandbox like `model`, `workers` at a time, until model.cancel_fd turns
/// readable.
Execution execute(const sandbox::Request& model, const Suite& suite, unsigned workers,
                  const OnFinished& on_finished);

} // namespace belljar::each
