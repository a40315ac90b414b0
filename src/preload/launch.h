// What a library that links spawn.c defines, to say how it follows into other programs.
#pragma once

#include "carrier.h"

/// Calls `start` with what the program `file` must get in place of `environment`, and returns its
/// result. `search` is as for inspect_executable. Must be safe between vfork and exec.
int launch(const char* file, const char* search, char* const* environment, environment_user* start,
           void* context);

/// `launch` chose to follow into this program, and that turned out to be impossible.
void launch_failed(const char* program, const char* reason);

typedef int program_user(const char* file, char* const* argv, void* context);

/// Calls `use` with what the kernel must be given to start the program, and returns its result.
/// Unless the library defines it, that is `file` and `argv`.
int find_program(const char* file, const char* search, char* const* argv, program_user* use,
                 void* context);
