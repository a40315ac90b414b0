// Takes the library's settings out of the environment, and hands them on to each child.
#include "settings.h"

#include "executable.h"
#include "launch.h"
#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool loaded;
static struct settings values;
static char library[LONGEST_LIBRARY_PATH];
static char entry[PATH_MAX]; ///< CONDITIONS_VARIABLE, with its name; empty if there was none.

static int64_t number_after(const char* key) {
    const char* word = find(entry, key);
    int64_t number = 0;
    for (const char* digit = word ? word + length(key) : ""; *digit && *digit != ':'; digit++) {
        number = number * 10 + (*digit - '0');
    }
    return number;
}

static void load(void) {
    // Another library's constructor, or a sanitizer before libc has set environ, can come first.
    if (loaded || !environ) {
        return;
    }
    loaded = true;
    const char* words = value_among(environ, CONDITIONS_VARIABLE);
    if (!words || length(words) + sizeof CONDITIONS_VARIABLE >= sizeof entry ||
        !carrier_unload(CONDITIONS_LIBRARY, library)) {
        return;
    }
    put(put(entry, CONDITIONS_VARIABLE "="), words);
    carrier_hide(CONDITIONS_VARIABLE);
    values = (struct settings){.shift = number_after(KEY_SHIFT),
                               .start = number_after(KEY_START),
                               .sync = number_after(KEY_SYNC),
                               .listing = number_after(KEY_LISTING),
                               .seed = number_after(KEY_SEED),
                               .posing = number_after(KEY_POSING)};
}

const struct settings* settings(void) {
    load();
    return &values;
}

void tell(const char* kind, const char* name) {
    int error = errno;
    for (const char* word = entry; (word = find(word, KEY_NOTES));) {
        word += length(KEY_NOTES);
        char path[sizeof entry + 2 * (size_t)NAME_MAX];
        put(put(put(put_bytes(path, word, span(word, ':')), "/"), kind), name);
        // Looking first spares most processes a write, which may have to wait for the supervisor.
        if (syscall(SYS_faccessat, AT_FDCWD, path, F_OK) != 0) {
            syscall(SYS_mknodat, AT_FDCWD, path, S_IFREG | 0600, 0);
        }
    }
    errno = error;
}

__attribute__((constructor)) static void announce(void) {
    load();
    tell(NOTE_LOADED, "");
}

void launch_failed(const char* program, const char* reason) {
    (void)reason;
    tell(NOTE_UNREACHED, program);
}

int launch(const char* file, const char* search, char* const* environment, environment_user* start,
           void* context) {
    load();
    // With this variable the loader lists libraries and runs nothing: that is ldd.
    if (!entry[0] || !file || value_among(environment, "LD_TRACE_LOADED_OBJECTS")) {
        return start(environment, context);
    }
    int error = errno;
    struct executable found;
    inspect_executable(file, search, &found);
    // A change of user or of root directory can put the library out of the child's reach.
    bool readable = syscall(SYS_faccessat, AT_FDCWD, library, R_OK) == 0;
    if (found.name[0] && (found.obstacle || !readable)) {
        tell(NOTE_UNREACHED, found.name);
    }
    errno = error;
    return found.preload && readable ? carrier_load(library, entry, environment, start, context)
                                     : start(environment, context);
}
