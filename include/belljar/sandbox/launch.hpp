#pragma once

#include "belljar/plan/plan.hpp"
#include "belljar/sandbox/channel.hpp"
#include "belljar/sandbox/run.hpp"

namespace belljar::sandbox {

using Launched = tl::expected<Outcome, std::vector<SetupFailure>>;

/// Builds one sandbox as planned and sees the command through. With no command, it only builds it.
/// Fills in how the command ended and what was blocked. Every process, and the private
/// directories, are gone when it returns.
Launched launch(const Request& request, const host::Features& host, const plan::Plan& plan);

} // namespace belljar::sandbox
