#pragma once

#include "belljar/host/caller.hpp"
#include "belljar/report/findings.hpp"

namespace belljar::report {

/// What the checkout's policies, with each of their profiles, and its known lists allow now and did
/// not at a git revision. Each finding has one detail, and a file.
Result<std::vector<Finding>> loosened_since(const std::string& revision,
                                            const policy::Policy& policy,
                                            const host::Caller& caller);

} // namespace belljar::report
