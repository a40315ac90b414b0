#pragma once

#include "belljar/plan/plan.hpp"
#include "belljar/sandbox/run.hpp"
#include "belljar/sandbox/script.hpp"

namespace belljar::sandbox {

/// Why a sandbox could not be built. The command has not started.
struct SetupFailure {
    Lack lack = Lack::nothing;
    std::string subject;
    std::string message;
};

/// Builds one sandbox as planned and sees the command through. With no command, it only builds it.
/// Fills in how the command ended and what was blocked. `lifeline` is held open throughout.
tl::expected<Outcome, SetupFailure> launch(const Request& request, const plan::Site& site,
                                           const plan::Plan& plan, int lifeline);

} // namespace belljar::sandbox
