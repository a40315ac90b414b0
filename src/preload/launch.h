// What a library that links spawn.c defines, to say how it follows into other programs.
#pragma once

#include "carrier.h"

/// Calls `start` with what the program `file` must get in place of `environment`, and returns its
/// result. `search` is as for inspect_executable. Must be safe between vfork and exec.
int launch(const char* file, const char* search, char* const* environment, environment_user* start,
           void* context);

/// `launch` chose to follow into this program, and that turned out to be impossible.
void launch_failed(const char* program, const char* reason);
