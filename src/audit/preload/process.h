// This process's part in the audit. Nothing here allocates, locks or changes errno.
#pragma once

#include "log.h"

/// Joins the audit, the first time. Null if this process is in none; then nothing else may be used.
struct shared_log* audit_log(void);

/// Where a script read something. The file is null if the runtime does not say.
struct place {
    const char* file;
    uint32_t line;
};

/// Whether a read of this name could be of interest; a way to save finding its place.
bool is_wanted(const char* name);

/// `value` is null if the variable is unset; `script` is null if compiled code asked.
void note_read(const char* name, const char* value, const struct place* script);
void note_mention(const char* name, const struct place* script);
void note_copy(const struct place* script);
/// `program` is null for this process.
void note_unobserved(const char* program, const char* reason);
/// This process has started. Its reads are seen, unless it has been noted as unobserved.
void note_started(void);

/// The command has unset this variable, so finding it unset, here or in a child, is no read of what
/// it inherited. That holds until it is set again or the running test ends.
void note_cleared(const char* name);
void note_set(const char* name);

/// A test starts, or with size 0, ends. In a process that a test started, that test goes on.
void note_test(const char* name, size_t size);

/// Whether `text` points into the environment that this process was started with.
bool is_inherited(const char* text);
/// Whether this file is one that belljar put into the sandbox, such as its pytest plugin.
bool is_belljars(const char* path);
