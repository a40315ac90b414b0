// The variables that carry one of belljar's libraries into a process. The library takes them out of
// the environment before the program starts, and puts them into each child's, whatever else that
// holds. Several libraries can do so in one process, each for itself.
#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CARRIER_PRELOAD "LD_PRELOAD"
/// GCC's AddressSanitizer refuses to start behind a preloaded library without this.
#define CARRIER_ASAN "ASAN_OPTIONS"
#define CARRIER_ASAN_OPTION "verify_asan_link_order=0"

enum { LONGEST_LIBRARY_PATH = 256 };

/// Takes the library with this file name out of `environ`, and gives its path. False if it is not
/// there.
bool carrier_unload(const char* file_name, char path[LONGEST_LIBRARY_PATH]);

/// Takes a variable that is there out of `environ`.
void carrier_hide(const char* name);

typedef int environment_user(char* const* environment, void* context);

/// Calls `use` with `environment` and the carriers, built on the stack, and returns its result.
/// Entries keep their positions. `state` is one more NAME=VALUE, or null. An environment that
/// already asks for a library of that file name goes as it is.
int carrier_load(const char* path, char* state, char* const* environment, environment_user* use,
                 void* context);

#ifdef __cplusplus
}
#endif
