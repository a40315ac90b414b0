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

/// Moves the entry to the front and steps over it. The array's end stays where it is, because some
/// runtimes look for the auxiliary vector there. Go reads the whole array, and so hands the
/// carriers on to the children that it starts without libc.
static void hide(char** entry) {
    char* hidden = *entry;
    for (; entry > environ; entry--) {
        entry[0] = entry[-1];
    }
    *environ++ = hidden;
}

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

static const char* read_number(const char* text, uint32_t* number) {
    for (*number = 0; *text && *text != ','; text++) {
        *number = *number * 10 + (uint32_t)(*text - '0');
    }
    return *text ? text + 1 : text;
}

bool carrier_unload(struct cargo* cargo) {
    const char* state = value_among(environ, CARRIER_STATE);
    const char* list = value_among(environ, CARRIER_PRELOAD);
    const char* library = list ? find(list, "/" CARRIER_LIBRARY) : NULL;
    if (!state || !library) {
        return false;
    }
    while (library > list && library[-1] != ':' && library[-1] != ' ') {
        library--;
    }
    size_t size = span(library, ':');
    read_number(read_number(read_number(state, &cargo->segment), &cargo->test), &cargo->cleared);
    if (!put_within(cargo->library, sizeof cargo->library, library, size)) {
        return false;
    }
    take_out(CARRIER_PRELOAD, library, size);
    hide(entry_of(CARRIER_STATE));
    const char* options = value_among(environ, CARRIER_ASAN);
    if (options && after(options, CARRIER_ASAN_OPTION)) {
        take_out(CARRIER_ASAN, options, length(CARRIER_ASAN_OPTION));
    }
    return true;
}

bool is_carrier(const char* entry) {
    return value_in(entry, CARRIER_PRELOAD) || value_in(entry, CARRIER_ASAN) ||
           value_in(entry, CARRIER_STATE);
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

int carrier_load(const struct cargo* cargo, log_id test, log_id cleared, char* const* environment,
                 int (*use)(char* const* environment, void* context), void* context) {
    if (value_among(environment, CARRIER_STATE)) {
        return use(environment, context);
    }
    size_t count = 0;
    size_t room = length(cargo->library) + 128;
    for (; environment && environment[count]; count++) {
        room += is_carrier(environment[count]) ? length(environment[count]) : 0;
    }
    char* entries[count + 4];
    for (size_t i = 0; i < count; i++) {
        entries[i] = environment[i];
    }
    char text[room];
    entries[count] = text;
    entries[count + 1] = NULL;
    char* end = put_number(put(text, CARRIER_STATE "="), cargo->segment);
    end = put_number(put(put_number(put(end, ","), test), ","), cleared);
    end = prepend(entries, end + 1, CARRIER_PRELOAD, cargo->library);
    prepend(entries, end, CARRIER_ASAN, CARRIER_ASAN_OPTION);
    return use(entries, context);
}
