#pragma once

namespace belljar::plan {

/// The groups of calls that are trapped only where a rule needs them. Writes always are.
enum Trapped : unsigned {
    sockets = 1,   ///< listen, sendmsg and sendmmsg.
    reads = 2,     ///< Opening a file to read it, whether or not the call is marked.
    lookups = 4,   ///< Opening a file to read it, stat, listing a directory and the like.
    signals = 8,   ///< kill and its kin.
    identity = 16, ///< Changing user or group.
    moves = 32,    ///< Changing the working directory.
    /// To guard truncation, Landlock would walk to the root at every open. The filter does it in
    /// Landlock's place: it stops each call that can truncate, and each that is newer than belljar.
    truncation = 64,
};

/// Any of those together.
using Traps = unsigned;
inline constexpr Traps all_traps = 2 * truncation - 1;

} // namespace belljar::plan
