#pragma once

namespace belljar::plan {

/// The groups of calls that are trapped only where a rule needs them. Writes always are.
enum Trapped : unsigned {
    sockets = 1,   ///< listen, sendmsg and sendmmsg.
    reads = 2,     ///< Opening a file to read it.
    lookups = 4,   ///< stat, access, listing a directory and the like.
    signals = 8,   ///< kill and its kin.
    identity = 16, ///< Changing user or group.
    moves = 32,    ///< Changing the working directory.
    queries = 64,  ///< Asking access(2) whether a file can be written.
};

/// Any of those together.
using Traps = unsigned;

} // namespace belljar::plan
