// What the launcher and the supervisor tell the preloaded library, so that it can keep most calls
// from the supervisor. They are only hints: the kernel refuses a call that is wrongly marked.
//
// The structure lies among the constants in the library's own file. The keeper writes that file,
// and the supervisor changes it in place, so every process sees the changes at no cost.
#pragma once

#include <linux/limits.h>
#include <stddef.h>
#include <stdint.h>

#define BELLJAR_LIBRARY "belljar-retry.so"
#define BELLJAR_HINTS_START "belljar's hints"

enum {
    /// As the sixth argument of a call that takes_mark(), it keeps the call from being trapped.
    BELLJAR_MARK = 0x6a61726c,

    // The kinds of place.
    BELLJAR_FREE = 'f',   ///< The kernel allows every write there, and nobody need hear of it.
    BELLJAR_SHADOW = 's', ///< Ask the supervisor where a file is.
    BELLJAR_PLAIN = 'p',  ///< Ask it only about the names below.
};

struct belljar_hints {
    char start[sizeof BELLJAR_HINTS_START];
    /// 0 while no name needs asking about. It changes when a directory's listing does.
    uint32_t generation;
    uint8_t lookups_trapped;
    uint8_t listings_differ; ///< Any directory's may, and not only those in `names`.
    uint8_t asks_always;
    uint8_t has_entrances;
    char root[128]; ///< Of the private directories.
    /// Each is a kind, a path and a NUL. The longest path that fits decides.
    char places[3072];
    /// Each is a star, the start of a hidden name, a NUL, the name's end and a NUL.
    char globs[256];
    uint8_t quick_calls[64]; ///< A bit for each number of a trapped call that never sleeps.
    /// A Bloom filter of the shadowed names, of the inode numbers of their directories, and of the
    /// entrances: the last names of the places in the shadow, by which a relative path enters one.
    uint8_t names[4096];
};

/// Which bit of `names` stands for these bytes.
static inline uint32_t belljar_bit_of(const void* bytes, size_t size) {
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < size; i++) {
        hash = (hash ^ ((const unsigned char*)bytes)[i]) * 16777619U;
    }
    return (hash ^ hash >> 16) % (8 * 4096);
}

/// The bit for an entrance, from that for the same name.
static inline uint32_t belljar_entrance_bit(uint32_t bit) { return bit ^ 1U; }

/// The question, and then the answer, of the protocol's "where".
struct belljar_where {
    int32_t directory;
    int32_t follows;
    char path[PATH_MAX];
};
