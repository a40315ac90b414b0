#include "paths.h"

#include "interpose.h"
#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/// A longer path is left to the supervisor.
enum { LONGEST_PATH = 1024 };

long (*next_syscall(void))(long, ...) { return NEXT(syscall); }

long raw_call(long number, long a, long b, long c, long d, long e, long f) {
    return next_syscall()(number, a, b, c, d, e, f);
}

static long marked_call(long number, long a, long b, long c, long d) {
    int error = errno;
    long result = raw_call(number, a, b, c, d, 0, BELLJAR_MARK);
    errno = error;
    return result;
}

/// What follows `directory` in a path at or beneath it; else null.
static const char* beneath(const char* path, const char* directory) {
    const char* rest = after(path, directory);
    return rest && (!*rest || *rest == '/') ? rest : NULL;
}

struct place {
    char kind;
    const char* rest; ///< Of the path.
};

static struct place place_of(const char* path) {
    struct place found = {BELLJAR_PLAIN, NULL};
    for (const char* place = hints.places; *place; place += length(place) + 1) {
        const char* rest = beneath(path, place + 1);
        if (rest > found.rest) {
            found = (struct place){*place, rest};
        }
    }
    return found;
}

static char kind_of_place(const char* path) { return place_of(path).kind; }

static bool has_bit(const void* bytes, size_t size) {
    return belljar_is_set(&hints, belljar_bit_of(bytes, size));
}

/// The zone's own name is an entry of the directory around it, and the shadow may have taken that.
static bool is_in_free_zone(const char* path) {
    struct place place = place_of(path);
    if (place.kind != BELLJAR_FREE) {
        return false;
    }
    const char* name = place.rest;
    while (name > path && name[-1] != '/') {
        name--;
    }
    bool taken = hints.generation && has_bit(name, place.rest - name);
    while (*place.rest == '/') {
        place.rest++;
    }
    return *place.rest && !taken;
}

static bool is_dots(const char* name, size_t size) { return size == 2 && after(name, ".."); }

static bool climbs(const char* path) {
    for (size_t size = 0; *path; path += size + (path[size] == '/')) {
        if (is_dots(path, size = span(path, '/'))) {
            return true;
        }
    }
    return false;
}

static bool name_directory(int directory, char path[LONGEST_PATH]) {
    if (directory == AT_FDCWD) {
        return marked_call(SYS_getcwd, (long)path, LONGEST_PATH, 0, 0) > 0;
    }
    char link[32];
    put_number(put(link, "/proc/self/fd/"), (uint32_t)directory);
    long size = marked_call(SYS_readlinkat, AT_FDCWD, (long)link, (long)path, LONGEST_PATH - 1);
    path[size > 0 ? size : 0] = 0;
    return size > 0;
}

/// Programs make call after call in one open directory, and naming it is slow. This is twice the
/// last such descriptor, plus 1 if it is free.
static int last_directory = -1;

static bool is_free_directory(int directory) {
    int last = __atomic_load_n(&last_directory, __ATOMIC_RELAXED);
    if (last >> 1 != directory) {
        char path[LONGEST_PATH];
        last = (int)((unsigned)directory << 1) |
               (name_directory(directory, path) && kind_of_place(path) == BELLJAR_FREE);
        __atomic_store_n(&last_directory, last, __ATOMIC_RELAXED);
    }
    return last & 1;
}

bool is_free(int directory, const char* path) {
    if (!path || climbs(path)) {
        return false;
    }
    if (*path == '/') {
        return is_in_free_zone(path);
    }
    if (directory != AT_FDCWD) {
        return is_free_directory(directory);
    }
    char whole[LONGEST_PATH];
    path += after(path, "./") ? 2 : 0;
    if (!name_directory(AT_FDCWD, whole) || length(whole) + length(path) + 2 > sizeof whole) {
        return false;
    }
    put(put(whole + length(whole), "/"), path);
    return is_in_free_zone(whole);
}

static bool may_be_entrance(const char* name, size_t size) {
    return belljar_is_set(&hints, belljar_entrance_bit(belljar_bit_of(name, size)));
}

/// Whether the path has a step that its normal form lacks.
static bool has_detour(const char* path) {
    for (; *path; path++) {
        if (*path == '/' && (path[1] == '/' || after(path, "/./") || after(path, "/.."))) {
            return true;
        }
    }
    return false;
}

/// Follows `path` from `start` by its text alone, and leaves the result there.
static bool may_end_in_shadow(char start[LONGEST_PATH], const char* path) {
    char* end = equal(start, "/") ? start : start + length(start);
    for (size_t size = 0; *path; path += size + (path[size] == '/')) {
        size = span(path, '/');
        if (is_dots(path, size)) {
            while (end > start && *--end != '/') {
            }
        } else if (size > 1 || (size == 1 && *path != '.')) {
            *end++ = '/';
            if (!put_within(end, start + LONGEST_PATH - 1 - end, path, size)) {
                return true;
            }
            end += size;
        }
    }
    *end = 0;
    return kind_of_place(start) == BELLJAR_SHADOW;
}

/// The way up from a directory in the shadow leads back among the real files, and the way up from
/// a project may lead into the empty HOME.
static bool may_climb_across(int directory, const char* path) {
    char start[LONGEST_PATH];
    bool may_start_in_shadow = directory == AT_FDCWD || hints.generation;
    if (!may_start_in_shadow && !hints.has_entrances) {
        return false;
    }
    if (!name_directory(directory, start)) {
        return true;
    }
    return beneath(start, hints.root) && kind_of_place(start) != BELLJAR_FREE
               ? may_start_in_shadow
               : may_end_in_shadow(start, path);
}

static bool may_turn_into_shadow(const char* path) {
    char start[LONGEST_PATH];
    *start = 0;
    return hints.has_entrances && has_detour(path) && may_end_in_shadow(start, path);
}

bool may_be_shadowed(int directory, const char* path, bool follows) {
    if (!path || !*path) {
        return false;
    }
    bool relative = *path != '/';
    struct place place = relative ? (struct place){BELLJAR_PLAIN, NULL} : place_of(path);
    if (hints.asks_always || place.kind == BELLJAR_SHADOW ||
        (relative ? climbs(path) && may_climb_across(directory, path)
                  : may_turn_into_shadow(path))) {
        return true;
    }
    // A path in no known place may be another name for one, as where /home is a link.
    bool may_enter = hints.has_entrances && !place.rest;
    const char* name = may_enter || hints.generation ? path : "";
    for (size_t size = 0; *name; name += size + (name[size] == '/')) {
        size = span(name, '/');
        if (may_enter && may_be_entrance(name, size)) {
            return true;
        }
        if (size && hints.generation && belljar_is_hinted(&hints, name, size)) {
            return true;
        }
    }
    // Dots and links may lead to any name, and a link before a last slash is always followed.
    char letter = 0;
    return hints.generation &&
           (ends_with(path, "/") || ends_with(path, ".") ||
            (follows && marked_call(SYS_readlinkat, directory, (long)path, (long)&letter, 1) > 0));
}

bool tell_supervisor(const char* verb, void* payload, size_t size) {
    int error = errno;
    long result = 0;
    do {
        result = raw_call(SYS_setxattr, (long)"/dev/null/belljar", (long)verb, (long)payload,
                          (long)size, 0, 0);
    } while (result != 0 && errno == EINTR);
    errno = error;
    return result == 0;
}

bool is_elsewhere(struct belljar_where* where, int directory, const char* path, int flags) {
    where->directory = directory;
    where->flags = flags;
    return put_within(where->path, sizeof where->path, path, length(path)) &&
           tell_supervisor("where", where, 0);
}

bool may_have_changed(uint64_t directory) {
    return hints.lookups_trapped && has_bit(&directory, sizeof directory);
}

struct belljar_identity identify(uint64_t device, uint64_t inode) {
    struct belljar_identity identity = {device, inode};
    if (hints.asks_always ||
        (hints.generation && belljar_is_set(&hints, belljar_stand_in_bit(inode)))) {
        tell_supervisor("identify", &identity, 0);
    }
    for (size_t i = 0; i < COUNT(hints.overlays) && hints.overlays[i].device; i++) {
        if (hints.overlays[i].device == identity.device) {
            return belljar_moved(identity, hints.overlays[i].real_device);
        }
    }
    return identity;
}

/// For each descriptor, one more than the generation in which its listing was found to be plain.
static uint32_t plain_listings[256];

bool lists_plainly(int fd) {
    uint32_t found = hints.generation + 1;
    if (hints.listings_differ || fd < 0 || (size_t)fd >= COUNT(plain_listings)) {
        return false;
    }
    struct stat status;
    if (plain_listings[fd] != found && marked_call(SYS_fstat, fd, (long)&status, 0, 0) == 0) {
        plain_listings[fd] = may_have_changed(status.st_ino) ? 0 : found;
    }
    return plain_listings[fd] == found;
}

void note_open(int fd, bool directory) {
    if (directory || fd == __atomic_load_n(&last_directory, __ATOMIC_RELAXED) >> 1) {
        __atomic_store_n(&last_directory, -1, __ATOMIC_RELAXED);
    }
    if (fd >= 0 && (size_t)fd < COUNT(plain_listings)) {
        plain_listings[fd] = 0;
    }
}

void unshadow(char* path) {
    const char* own = *hints.root ? beneath(path, hints.root) : NULL;
    const char* rest = own ? beneath(own, "/shadow") : NULL;
    rest = own && !rest ? beneath(own, "/empty") : rest;
    if (rest && *rest) {
        put(path, rest);
    }
}
