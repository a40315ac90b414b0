// The condition `listing`: a directory is read whole at its first readdir, and handed out in
// another order. POSIX leaves open whether later changes to it are seen.
#include "interpose.h"
#include "settings.h"
#include "text.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(struct dirent) == sizeof(struct dirent64), "a 64-bit processor is needed");

struct listing {
    struct dirent** entries;
    size_t count;
    size_t next;
    int error; ///< What ended the reading, or 0.
};

/// By the stream's descriptor. No two streams share one, so this needs no lock.
static struct listing* listings[1 << 16];

static struct listing** slot_of(DIR* stream) {
    size_t fd = settings()->listing && stream ? (size_t)dirfd(stream) : COUNT(listings);
    return fd < COUNT(listings) ? &listings[fd] : NULL;
}

/// Any two names keep their order whichever others there are, on any machine.
static uint64_t rank(const char* name) {
    uint64_t state = (uint64_t)settings()->seed;
    for (; *name; name++) {
        state = (state + (unsigned char)*name + 1) * 0x9e3779b97f4a7c15U;
        state ^= state >> 29;
    }
    return state;
}

static int dots(const char* name) { return equal(name, ".") ? 2 : equal(name, ".."); }

static int compare(const void* left_entry, const void* right_entry) {
    const char* left = (*(struct dirent* const*)left_entry)->d_name;
    const char* right = (*(struct dirent* const*)right_entry)->d_name;
    if (dots(left) || dots(right)) {
        return dots(right) - dots(left);
    }
    if (settings()->listing == LISTING_SHUFFLED) {
        return (rank(left) > rank(right)) - (rank(left) < rank(right));
    }
    return settings()->listing == LISTING_SORTED ? strcmp(left, right) : strcmp(right, left);
}

static bool append(struct listing* listing, const struct dirent* entry) {
    // The array doubles whenever the count reaches a power of two.
    if ((listing->count & (listing->count - 1)) == 0) {
        void* larger = realloc(listing->entries, (2 * listing->count + 1) * sizeof(void*));
        if (!larger) {
            return false;
        }
        listing->entries = larger;
    }
    struct dirent* copy = malloc(entry->d_reclen);
    if (copy) {
        listing->entries[listing->count++] = memcpy(copy, entry, entry->d_reclen);
    }
    return copy;
}

static struct listing* read_whole(DIR* stream) {
    struct listing* listing = calloc(1, sizeof *listing);
    int error = errno;
    while (listing) {
        errno = 0;
        const struct dirent* entry = NEXT(readdir)(stream);
        if (!entry || !append(listing, entry)) {
            listing->error = errno;
            qsort(listing->entries, listing->count, sizeof(void*), compare);
            errno = error;
            break;
        }
    }
    return listing;
}

static void forget(DIR* stream) {
    struct listing** slot = slot_of(stream);
    if (slot && *slot) {
        for (size_t i = 0; i < (*slot)->count; i++) {
            free((*slot)->entries[i]);
        }
        free((*slot)->entries);
        free(*slot);
        *slot = NULL;
    }
}

/// Null if the stream is left as it is.
static struct listing* listing_of(DIR* stream) {
    struct listing** slot = slot_of(stream);
    if (slot && !*slot) {
        *slot = read_whole(stream);
    }
    return slot ? *slot : NULL;
}

INTERPOSED struct dirent* readdir(DIR* stream) {
    struct listing* listing = listing_of(stream);
    if (!listing) {
        return NEXT(readdir)(stream);
    }
    if (listing->next < listing->count) {
        return listing->entries[listing->next++];
    }
    errno = listing->error ? listing->error : errno;
    return NULL;
}

INTERPOSED struct dirent64* readdir64(DIR* stream) { return (struct dirent64*)readdir(stream); }

INTERPOSED long telldir(DIR* stream) {
    struct listing* listing = listing_of(stream);
    return listing ? (long)listing->next : NEXT(telldir)(stream);
}

INTERPOSED void seekdir(DIR* stream, long position) {
    struct listing* listing = listing_of(stream);
    if (listing) {
        listing->next = (size_t)position;
    } else {
        NEXT(seekdir)(stream, position);
    }
}

INTERPOSED void rewinddir(DIR* stream) {
    forget(stream);
    NEXT(rewinddir)(stream);
}

INTERPOSED int closedir(DIR* stream) {
    forget(stream);
    return NEXT(closedir)(stream);
}
