// Sends calls inside one program to this library. Both change that process's memory only.
#pragma once

#include <stdbool.h>

/// Has the main program's calls of the library function `name` reach `replacement`.
bool divert_import(const char* name, void* replacement);

/// Has every call of `function` reach `replacement`, by writing a jump over its start. This is the
/// one part of the library that depends on the processor; it knows x86-64 and aarch64.
bool divert_function(void* function, void* replacement);
