// The three variables that carry the audit into a process. The library takes them out of the
// environment before the program starts, and puts them into each child's, whatever else that holds.
#pragma once

#define CARRIER_LIBRARY "belljar-audit.so"
#define CARRIER_PRELOAD "LD_PRELOAD"
/// "SEGMENT,TEST,CLEARED" in decimal: the log's shared memory, and two ids in it.
#define CARRIER_STATE "BELLJAR_AUDIT"
/// GCC's AddressSanitizer refuses to start behind a preloaded library without this.
#define CARRIER_ASAN "ASAN_OPTIONS"
#define CARRIER_ASAN_OPTION "verify_asan_link_order=0"

#ifndef __cplusplus

#include "log.h"

enum { LONGEST_LIBRARY_PATH = 256 };

struct cargo {
    uint32_t segment;
    log_id test;
    log_id cleared;
    char library[LONGEST_LIBRARY_PATH];
};

/// Takes the carriers out of `environ`. False if they are not there.
bool carrier_unload(struct cargo* cargo);

bool is_carrier(const char* entry);

/// Calls `use` with `environment` and the carriers, built on the stack, and returns its result.
int carrier_load(const struct cargo* cargo, log_id test, log_id cleared, char* const* environment,
                 int (*use)(char* const* environment, void* context), void* context);

#endif
