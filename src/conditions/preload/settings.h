// What the launcher asks of this process.
#pragma once

#include "variables.h"

#include <stdint.h>

/// The values of the keys in variables.h; 0 for one that is not given.
struct settings {
    int64_t shift;
    int64_t start;
    int64_t sync;
    int64_t listing;
    int64_t seed;
    int64_t posing;
};

const struct settings* settings(void);

/// Leaves a note for the launcher. It keeps errno, and is safe between vfork and exec.
void tell(const char* kind, const char* name);
