#pragma once

#include "belljar/watch/routes.hpp"

// How a real file gets its copy in the shadow.
namespace belljar::watch {

/// Readies the route's place for the write. If the write cannot be made there, returns the errno
/// for the caller, which may be 0.
std::optional<int> enter_shadow(const Case& in, const Write& write, const Route& route);

/// A file that a rule names is copied at the first look. It then has one inode throughout, and no
/// reader misses a later write.
void copy_if_named(const Case& in, Place& place);
/// A file or a small directory that a write would copy is copied before it is watched.
void copy_if_shadowed(const Case& in, Place& place);

} // namespace belljar::watch
