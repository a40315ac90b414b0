// What the launcher and the supervisor tell the preloaded library, so that it can keep most calls
// from the supervisor. They are only hints: the kernel refuses a call that is wrongly marked.
//
// The structure lies among the constants in the library's own file. The keeper writes that file,
// and the supervisor changes it in place, so every process sees the changes at no cost.
#pragma once

#include <linux/limits.h>
#include <stdbool.h>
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

/// Some of the letters that a hidden name starts and ends with.
struct belljar_glob {
    uint8_t start_size;
    uint8_t end_size;
    char letters[14];
};

struct belljar_identity {
    uint64_t device;
    uint64_t inode;
};

/// The numbers of a directory that is to look as if it were on another device. Its inode number is
/// above those of the real files, and below 2^53, since JavaScript keeps it in a double.
static inline struct belljar_identity belljar_moved(struct belljar_identity own, uint64_t device) {
    uint64_t minor = (own.device & 0xff) | (own.device >> 12 & 0x700);
    struct belljar_identity moved = {device, own.inode | (minor + 1) << 40};
    return moved;
}

struct belljar_overlay {
    uint32_t device;
    uint32_t real_device;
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
    uint8_t glob_count;
    struct belljar_glob globs[32];
    uint8_t quick_calls[64]; ///< A bit for each number of a trapped call that never sleeps.
    struct belljar_overlay overlays[16];
    /// A Bloom filter of the shadowed names and the inode numbers of their real directories. It
    /// also has the inode numbers of the shadow's own directories, and the entrances: the last
    /// names of the places in the shadow, by which a path from elsewhere enters one.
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

static inline bool belljar_is_set(const struct belljar_hints* all, uint32_t bit) {
    return (all->names[bit / 8] >> bit % 8 & 1) != 0;
}

static inline bool belljar_fits(const struct belljar_glob* glob, const char* name, size_t size) {
    const size_t count = glob->start_size + glob->end_size;
    bool fits = count <= size;
    for (size_t i = 0; fits && i < count; i++) {
        fits = glob->letters[i] == name[i < glob->start_size ? i : size - count + i];
    }
    return fits;
}

/// False if nothing of this name is hidden or has entered the shadow.
static inline bool belljar_is_hinted(const struct belljar_hints* all, const char* name,
                                     size_t size) {
    bool hinted = belljar_is_set(all, belljar_bit_of(name, size));
    for (size_t i = 0; !hinted && i < all->glob_count; i++) {
        hinted = belljar_fits(&all->globs[i], name, size);
    }
    return hinted;
}

/// The bit for an entrance, from that for the same name.
static inline uint32_t belljar_entrance_bit(uint32_t bit) { return bit ^ 1U; }

/// The bit for a directory that is kept in the shadow.
static inline uint32_t belljar_stand_in_bit(uint64_t inode) {
    return belljar_bit_of(&inode, sizeof inode) ^ 1U;
}

enum {
    BELLJAR_FOLLOWS = 1, ///< A link at the end of the path is followed.
    BELLJAR_WATCHES = 2, ///< The caller is about to watch the file for changes.
};

/// The question, and then the answer, of the protocol's "where".
struct belljar_where {
    int32_t directory;
    int32_t flags;
    char path[PATH_MAX];
};
