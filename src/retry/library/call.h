// A call that the program made, and the ways to make it.
#pragma once

#include <stdbool.h>

/// Every function that the library stands in for takes at most six integers or pointers, and each
/// of those travels in a word of its own, so six words can be passed on to any of them.
struct call {
    long (*next)(long, ...); ///< Null for the system call `number`.
    long word[6];
    /// Which words name a file; NONE for those that it lacks.
    signed char directory;
    signed char path;
    signed char flags; ///< Or ENTRY: there are none, and no link at the end is followed.
    long number;
};

enum { NONE = -1, ENTRY = -2 };

typedef long strategy(struct call* call);

long make(struct call* call);
bool failed_with(int error, long result);
int directory_of(const struct call* call);

static inline const char* text_at(const struct call* call, int index) {
    return (const char*)call->word[index]; // NOLINT(performance-no-int-to-ptr)
}

// retry.c: each makes the call again if the wait for the supervisor was interrupted.
strategy repeat, hold_signals, change_user, read_directory, open_path, create, open_stream,
    reopen_stream, connect_socket, send_message, send_data, control, unknown_call;

// marks.c: each keeps the call from the supervisor if it can, or leads it into the shadow.
strategy change_descriptor, change_entry, remove_entry, move_entry, open_file, look, read_link,
    watch_path, look_stream, open_directory, adopt_directory, list_directory, scan_directory,
    resolve_path, name_working_directory, connect_path, send_to_path, send_message_to_path;

// status.c: each gives a directory the times and numbers that it would have without the shadow.
strategy look_at_stat, look_at_statx, look_at_descriptor;
