#include "carrier.h"

#include "text.h"

#include <unistd.h>

static char** entry_of(const char* name) {
    for (char** entry = environ; entry && *entry; entry++) {
        if (value_in(*entry, name)) {
            return entry;
        }
    }
    return NULL;
}

/// The array that the kernel put on the stack keeps its end, because some runtimes look for the
/// auxiliary vector there: the entry moves to the front, and `environ` steps over it. Go reads that
/// whole array, and so hands the carriers on to the children that it starts without libc.
/// An array from an earlier setenv keeps its start, because libc will reallocate it.
static void hide(char** entry) {
    if ((uintptr_t)environ < (uintptr_t)__builtin_frame_address(0)) {
        for (; *entry; entry++) {
            entry[0] = entry[1];
        }
        return;
    }
    char* hidden = *entry;
    for (; entry > environ; entry--) {
        entry[0] = entry[-1];
    }
    *environ++ = hidden;
}

void carrier_hide(const char* name) { hide(entry_of(name)); }

/// Takes `part` out of a list with colons, and the variable with it if there is no more.
static void take_out(const char* name, const char* part, size_t size) {
    char** entry = entry_of(name);
    char* start = *entry + (part - *entry);
    char* end = start + length(start);
    if (!start[size] && start == value_in(*entry, name)) {
        hide(entry);
        return;
    }
    char* rest = start[size] ? put(start, start + size + 1) : start - 1;
    while (rest < end) {
        *rest++ = 0;
    }
}

/// Where the path of the library with this file name starts in LD_PRELOAD, or null.
static const char* listed(char* const* environment, const char* file_name) {
    const char* list = value_among(environment, CARRIER_PRELOAD);
    const char* path = list ? find(list, file_name) : NULL;
    while (path && path > list && path[-1] != ':' && path[-1] != ' ') {
        path--;
    }
    return path;
}

bool carrier_unload(const char* file_name, char path[LONGEST_LIBRARY_PATH]) {
    const char* library = listed(environ, file_name);
    if (!library || !put_within(path, LONGEST_LIBRARY_PATH, library, span(library, ':'))) {
        return false;
    }
    take_out(CARRIER_PRELOAD, library, length(path));
    const char* options = value_among(environ, CARRIER_ASAN);
    if (options && after(options, CARRIER_ASAN_OPTION)) {
        take_out(CARRIER_ASAN, options, length(CARRIER_ASAN_OPTION));
    }
    return true;
}

/// Writes NAME=OURS:THEIRS at `to`, and puts it in the place of that variable or else at the end.
static char* prepend(char** entries, char* to, const char* name, const char* ours) {
    while (*entries && !value_in(*entries, name)) {
        entries++;
    }
    char* end = put(put(put(to, name), "="), ours);
    if (*entries) {
        end = put(put(end, ":"), value_in(*entries, name));
    } else {
        entries[1] = NULL;
    }
    *entries = to;
    return end + 1;
}

int carrier_load(const char* path, char* state, char* const* environment, environment_user* use,
                 void* context) {
    if (listed(environment, base_name(path))) {
        return use(environment, context);
    }
    size_t count = 0;
    size_t room =
        length(path) + sizeof(CARRIER_PRELOAD "=" CARRIER_ASAN "=" CARRIER_ASAN_OPTION) + 1;
    for (; environment && environment[count]; count++) {
        const char* entry = environment[count];
        room +=
            value_in(entry, CARRIER_PRELOAD) || value_in(entry, CARRIER_ASAN) ? length(entry) : 0;
    }
    char* entries[count + 4];
    for (size_t i = 0; i < count; i++) {
        entries[i] = environment[i];
    }
    entries[count] = state;
    entries[count + 1] = NULL;
    char text[room];
    prepend(entries, prepend(entries, text, CARRIER_PRELOAD, path), CARRIER_ASAN,
            CARRIER_ASAN_OPTION);
    return use(entries, context);
}
