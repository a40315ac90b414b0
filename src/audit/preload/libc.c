// Reads and changes of the environment that go through libc: C, C++, Rust, Ruby and Node.
#include "adapters.h"
#include "interpose.h"
#include "process.h"
#include "text.h"

#include <locale.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <time.h>
#include <unistd.h>

/// Does not use libc's getenv: an allocator calls this as it starts, when dlsym is not yet safe.
static char* read_variable(const char* name) {
    bool audited = audit_log();
    const char* value = *name ? value_among(environ, name) : NULL;
    if (audited && !node_takes(name)) {
        runners_saw_read(name);
        note_read(name, value, NULL);
    }
    return (char*)value;
}

INTERPOSED char* getenv(const char* name) { return read_variable(name); }

INTERPOSED char* secure_getenv(const char* name) {
    return getauxval(AT_SECURE) ? NULL : read_variable(name);
}

static void before_change(const char* name, const char* value) {
    if (!audit_log() || !name) {
        return;
    }
    node_settle();
    runners_saw_change(name, value);
    const char* old = value_among(environ, name);
    if (value) {
        note_set(name);
    } else if (!old || is_inherited(old)) {
        // Unsetting its own value is more likely a test's way to put things back as they were.
        note_cleared(name);
    }
}

INTERPOSED int setenv(const char* name, const char* value, int replace) {
    before_change(name, value);
    return NEXT(setenv)(name, value, replace);
}

INTERPOSED int unsetenv(const char* name) {
    before_change(name, NULL);
    return NEXT(unsetenv)(name);
}

INTERPOSED int putenv(char* entry) {
    char name[256];
    size_t size = span(entry, '=');
    if (put_within(name, sizeof name, entry, size)) {
        before_change(name, entry[size] ? entry + size + 1 : NULL);
    }
    return NEXT(putenv)(entry);
}

// glibc's own look-ups do not pass through getenv, so they are noted where programs ask for them.

/// Returns whether the variable has a value.
static bool note_implied(const char* name) {
    if (!audit_log()) {
        return false;
    }
    const char* value = value_among(environ, name);
    note_read(name, value, NULL);
    return value && *value;
}

static void note_locale(int category) {
    static const char* const names[] = {
        [LC_CTYPE] = "LC_CTYPE",     [LC_NUMERIC] = "LC_NUMERIC",   [LC_TIME] = "LC_TIME",
        [LC_COLLATE] = "LC_COLLATE", [LC_MONETARY] = "LC_MONETARY", [LC_MESSAGES] = "LC_MESSAGES"};
    if (note_implied("LC_ALL")) {
        return;
    }
    bool decided = true;
    for (int each = 0; each < (int)COUNT(names); each++) {
        if (category == each || category == LC_ALL) {
            decided = note_implied(names[each]) && decided;
        }
    }
    if (!decided) {
        note_implied("LANG");
    }
}

INTERPOSED char* setlocale(int category, const char* locale) {
    if (locale && !*locale) {
        note_locale(category);
    }
    return NEXT(setlocale)(category, locale);
}

INTERPOSED void tzset(void) {
    note_implied("TZ");
    NEXT(tzset)();
}

INTERPOSED struct tm* localtime(const time_t* time) {
    note_implied("TZ");
    return NEXT(localtime)(time);
}

INTERPOSED struct tm* localtime_r(const time_t* time, struct tm* result) {
    note_implied("TZ");
    return NEXT(localtime_r)(time, result);
}

INTERPOSED time_t mktime(struct tm* time) {
    note_implied("TZ");
    return NEXT(mktime)(time);
}
