#pragma once

#include "belljar/sandbox/run.hpp"

namespace belljar::sandbox {

struct Investigation {
    bool in_place = false;           ///< --in-place was given.
    bool hands_over_secrets = false; ///< The command will get the caller's whole environment.
    bool host_network = false;       ///< --network host was given.
};

/// Makes `request` safe to investigate with: a throwaway view of the project, and a private network
/// where the caller's secrets are handed over. It tries what this host gives, pins that backend in
/// the request, and refuses if investigating could do the damage that it looks for.
/// Returns the gaps that the user must be told of. `request.options.throwaway` says what was got.
Result<Notes> prepare(Request& request, const Investigation& investigation);

} // namespace belljar::sandbox
