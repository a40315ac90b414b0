// Whether a preloaded library can follow into a program. Safe between vfork and exec.
#pragma once

#include <linux/limits.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

struct executable {
    /// The file, or the interpreter that it names. Empty if there is nothing to execute.
    char name[NAME_MAX + 1];
    /// Why its reads cannot be seen, or null.
    const char* obstacle;
    /// False if asking for the library would upset it. A program with an obstacle may still take
    /// the request, and hand it on to its children.
    bool preload;
    /// It is known to load the library, and to see the environment only as the library leaves it.
    bool native_glibc;
};

/// Seeks `file` in the directories of `search`, unless it holds a slash or `search` is null.
bool locate_executable(const char* file, const char* search, char path[PATH_MAX]);

/// Looks at the file that it finds.
void inspect_executable(const char* file, const char* search, struct executable* found);

#ifdef __cplusplus
}
#endif
