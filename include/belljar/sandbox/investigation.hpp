#pragma once

#include "belljar/sandbox/run.hpp"

namespace belljar::sandbox {

struct Investigation {
    bool in_place = false;           ///< --in-place was given.
    bool hands_over_secrets = false; ///< The command will get the caller's whole environment.
    bool host_network = false;       ///< --network host was given.
};

/// Makes `request` safe to investigate with: the project is shadowed, and where the caller's
/// secrets are handed over, no service is reached that the command line does not name. It tries
/// what this host gives, pins that backend in the request, and refuses if the network cannot be cut
/// off.
Result<> prepare(Request& request, const Investigation& investigation);

} // namespace belljar::sandbox
