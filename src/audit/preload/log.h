// The audit's log: a set of byte strings, in shared memory that every audited process attaches.
//
// A string is stored once however often it is added, so repeated reads take no room. Adding takes
// no lock and no descriptor, and a process that is killed midway leaves nothing half visible.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// An entry's offset in the arena; 0 is none.
typedef uint32_t log_id;

enum log_type { LOG_TEXT, LOG_READ, LOG_MENTION, LOG_COPY, LOG_UNOBSERVED, LOG_RUN, LOG_PRIVATE };
enum { LOG_SLOTS = 1 << 20, LOG_ARENA = 28 << 20 };

struct shared_log {
    log_id slots[LOG_SLOTS];
    uint32_t used;
    uint32_t overflowed;
    uint32_t joined;   ///< Some process has loaded the library.
    uint32_t observed; ///< Some process has started whose reads can be seen.
    /// The texts up to here are the names that the caller or the sandbox has.
    log_id last_known;
    /// Reads of other names are wanted too.
    uint32_t all_names;
    char arena[LOG_ARENA];
};

/// Followed by its bytes and a terminator.
struct log_entry {
    uint32_t type;
    uint32_t size;
};

/// The bytes of a LOG_READ, LOG_MENTION, LOG_COPY, LOG_UNOBSERVED or LOG_RUN. Each id is a text, or
/// 0. In a LOG_RUN the subject is what was started, and `file` the directories it was sought in.
struct log_event {
    log_id subject; ///< The variable that was read, or why the program cannot be observed.
    log_id program;
    log_id test;
    log_id file;
    uint32_t line;
    uint32_t value;     ///< The fingerprint of what the read gave.
    uint32_t by_script; ///< A script's own text asked, not compiled code.
};

log_id log_find(struct shared_log* log, enum log_type type, const void* bytes, size_t size);

/// Finds or adds. Returns 0, and marks the log, if it is full.
log_id log_add(struct shared_log* log, enum log_type type, const void* bytes, size_t size);

/// Null unless `id` could be an entry: the audited command is free to scribble on the log.
const struct log_entry* log_entry_at(const struct shared_log* log, log_id id);

enum { FINGERPRINT_UNSET, FINGERPRINT_PRIVATE };

/// Stands for a value, so that the log holds none. All values that name the sandbox's private
/// directories have the same one, as each test may get directories of its own beneath them.
uint32_t log_fingerprint(const char* value, const char* private_root);

#ifdef __cplusplus
}
#endif
