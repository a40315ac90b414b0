// Node reads process.env through getenv, and copies it by asking for every variable in order, each
// once or twice. So calls that follow that order are held back until they prove to be a copy or
// not.
#include "adapters.h"
#include "interpose.h"
#include "process.h"
#include "text.h"

#include <unistd.h>

IF_PRESENT void node_module_register(void);

enum { FEWEST_VARIABLES = 3 };

static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    size_t walked;  ///< How many variables, from the first, have been asked for.
    unsigned asked; ///< How often the last of them has.
    unsigned asked_before;
    unsigned asked_first;
    bool copied;
} walk;

bool node_start(void) { return node_module_register; }

static size_t variable_count(void) {
    size_t count = 0;
    while (environ && environ[count]) {
        count++;
    }
    return count;
}

static void note_entry(const char* entry) {
    char name[256];
    size_t size = span(entry, '=');
    if (entry[size] && put_within(name, sizeof name, entry, size)) {
        note_read(name, entry + size + 1, NULL);
    }
}

__attribute__((destructor)) void node_settle(void) {
    for (size_t i = 0; !walk.copied && i < walk.walked && i < variable_count(); i++) {
        note_entry(environ[i]);
    }
    walk.walked = 0;
    walk.copied = false;
}

bool node_takes(const char* name) {
    if (!node_module_register || !value_among(environ, name)) {
        return false;
    }
    size_t count = variable_count();
    if (walk.walked && walk.walked <= count && value_in(environ[walk.walked - 1], name) &&
        (!walk.copied || walk.asked < walk.asked_before)) {
        walk.asked++;
        return true;
    }
    if (walk.walked >= count || !value_in(environ[walk.walked], name)) {
        node_settle();
    }
    if (count < FEWEST_VARIABLES || !value_in(environ[walk.walked], name)) {
        return false;
    }
    walk.asked_first = walk.walked == 1 ? walk.asked : walk.asked_first;
    walk.asked_before = walk.asked;
    walk.asked = 1;
    walk.copied = ++walk.walked == count;
    if (walk.copied) {
        note_copy(NULL);
        // A copy asks for each equally often, so the first was also read just before it.
        if (walk.asked_first > walk.asked_before) {
            note_entry(environ[0]);
        }
    }
    return true;
}
