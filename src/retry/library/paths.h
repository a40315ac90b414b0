// What the library can tell of a path from the hints, and how it asks the supervisor the rest.
// Each function leaves errno alone, and is safe in a signal handler and between vfork and exec.
#pragma once

#include "belljar/watch/hints.h"

#include <stdbool.h>

extern const struct belljar_hints hints __attribute__((visibility("hidden")));

long (*next_syscall(void))(long, ...);
/// A system call that the library does not stand in for.
long raw_call(long number, long a, long b, long c, long d, long e, long f);

/// Sends a message of watch/protocol.hpp. Returns whether it succeeded.
bool tell_supervisor(const char* verb, void* payload, size_t size);

/// Whether a call that makes or removes this entry is worth marking.
bool is_free(int directory, const char* path);

/// False if the kernel is sure to find the file that the run is to see.
bool may_be_shadowed(int directory, const char* path, bool follows);

/// Whether the kernel would find another file, or none. If so, `where->path` leads to the right
/// one.
bool is_elsewhere(struct belljar_where* where, int directory, const char* path, int flags);

/// Whether the shadow may have changed the entries of the real directory with this inode number.
bool may_have_changed(uint64_t directory);

/// The numbers that a directory would have if it were not in the shadow or in an overlay.
struct belljar_identity identify(uint64_t device, uint64_t inode);

/// Whether the kernel's listing of this open directory is the run's.
bool lists_plainly(int fd);
/// Forgets what is known of a descriptor that has been opened for reading. Programs copy a
/// directory's descriptor to other numbers, so after one of those is_free() trusts none.
void note_open(int fd, bool directory);

/// Changes a path in the shadow to the one that it stands for.
void unshadow(char* path);
