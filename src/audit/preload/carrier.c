#include "carrier.h"

#include "text.h"

#include <unistd.h>

enum { ID_DIGITS = 8 };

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

static const char* read_id(const char* text, log_id* id) {
    for (*id = 0; *text && *text != ','; text++) {
        *id = *id * 16 + (log_id)(*text >= 'a' ? *text - 'a' + 10 : *text - '0');
    }
    return *text ? text + 1 : text;
}

static char* put_id(char* to, log_id id) {
    for (int shift = 4 * (ID_DIGITS - 1); shift >= 0; shift -= 4) {
        *to++ = "0123456789abcdef"[(id >> shift) % 16];
    }
    return put(to, ",");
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
    const char* log = read_id(read_id(state, &cargo->test), &cargo->cleared);
    if (!put_within(cargo->log, sizeof cargo->log, log, length(log)) ||
        !put_within(cargo->library, sizeof cargo->library, library, size)) {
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
    size_t room = length(cargo->library) + length(cargo->log) + 128;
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
    char* end = put(put_id(put_id(put(text, CARRIER_STATE "="), test), cleared), cargo->log);
    end = prepend(entries, end + 1, CARRIER_PRELOAD, cargo->library);
    prepend(entries, end, CARRIER_ASAN, CARRIER_ASAN_OPTION);
    return use(entries, context);
}
