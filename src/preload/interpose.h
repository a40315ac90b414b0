// Standing in for functions of libc, and using those of a runtime that may not be there.
#pragma once

#include <dlfcn.h>

/// Marks a function that programs get in place of libc's.
#define INTERPOSED __attribute__((visibility("default")))

/// Marks a symbol of some runtime. Its address is null in a program that lacks it.
#define IF_PRESENT extern __attribute__((weak, visibility("default")))

/// Null if no later object defines it.
void* find_next(const char* name);

static inline void* next_definition(void** cache, const char* name) {
    void* found = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (!found) {
        found = find_next(name);
        __atomic_store_n(cache, found, __ATOMIC_RELAXED);
    }
    return found;
}

/// The function that the program would have got without this library.
#define NEXT(function)                                                                             \
    __extension__({                                                                                \
        static void* cache;                                                                        \
        (__typeof__(&(function)))next_definition(&cache, #function);                               \
    })
