#include "process.h"

#include "executable.h"
#include "launch.h"
#include "text.h"
#include "variables.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_CLEARED = 128 };

/// What the process that started this one handed over.
struct cargo {
    log_id test;
    log_id cleared;
    char library[LONGEST_LIBRARY_PATH];
    char log[LONGEST_LIBRARY_PATH];
};

static struct {
    bool tried;
    bool unobserved;
    struct shared_log* log;
    char program[64];
    log_id program_id;
    log_id test;
    const char* inherited_start;
    const char* inherited_end;
    /// Ids of names; 0 where one was set again.
    log_id cleared[MOST_CLEARED];
    size_t cleared_count;
    size_t cleared_before_test;
    char private_root[LONGEST_LIBRARY_PATH];
    struct cargo cargo;
} self;

static const char* read_number(const char* text, uint32_t* number) {
    for (*number = 0; *text && *text != ','; text++) {
        *number = *number * 10 + (uint32_t)(*text - '0');
    }
    return *text ? text + 1 : text;
}

static bool unload(struct cargo* cargo) {
    const char* state = value_among(environ, CARRIER_STATE);
    if (!state || !carrier_unload(CARRIER_LIBRARY, cargo->library)) {
        return false;
    }
    const char* log = read_number(read_number(state, &cargo->test), &cargo->cleared);
    put(cargo->log, length(log) < sizeof cargo->log ? log : "");
    carrier_hide(CARRIER_STATE);
    return true;
}

/// Raw calls, since other libraries that wrap libc's may not be ready.
static struct shared_log* attach_log(void) {
    long file = -1;
    do {
        file = syscall(SYS_openat, AT_FDCWD, self.cargo.log, O_RDWR | O_CLOEXEC);
    } while (file < 0 && errno == EINTR);
    if (file < 0) {
        return NULL;
    }
    long log = syscall(SYS_mmap, NULL, sizeof(struct shared_log), PROT_READ | PROT_WRITE,
                       MAP_SHARED, file, 0L);
    syscall(SYS_close, file);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return log == -1 ? NULL : (struct shared_log*)log;
}

static void take_stock(void) {
    for (char** entry = environ; *entry; entry++) {
        if (!self.inherited_start || *entry < self.inherited_start) {
            self.inherited_start = *entry;
        }
        if (*entry >= self.inherited_end) {
            self.inherited_end = *entry + length(*entry) + 1;
        }
    }
    const char* name = program_invocation_short_name;
    size_t size = length(name) < sizeof self.program ? length(name) : sizeof self.program - 1;
    put_bytes(self.program, name, size);

    // The library is ROOT/lib/NAME.
    put(self.private_root, self.cargo.library);
    for (int up = 0; up < 2; up++) {
        ptrdiff_t start = base_name(self.private_root) - self.private_root;
        self.private_root[start ? start - 1 : 0] = 0;
    }

    self.test = self.cargo.test;
    const struct log_entry* cleared = log_entry_at(self.log, self.cargo.cleared);
    if (cleared && cleared->size <= sizeof self.cleared) {
        for (; self.cleared_count < cleared->size / sizeof(log_id); self.cleared_count++) {
            self.cleared[self.cleared_count] = ((const log_id*)(cleared + 1))[self.cleared_count];
        }
    }
}

struct shared_log* audit_log(void) {
    // A sanitizer's start-up can get here before libc has set environ.
    if (!self.tried && environ) {
        int error = errno;
        self.tried = true;
        self.log = unload(&self.cargo) ? attach_log() : NULL;
        if (self.log) {
            take_stock();
            // Reading first has the kernel map the pages around it too.
            if (!self.log->joined) {
                self.log->joined = 1;
            }
        }
        errno = error;
    }
    return self.log;
}

static log_id add_text(const char* text) {
    return text ? log_add(self.log, LOG_TEXT, text, length(text)) : 0;
}

/// The id of a name that the caller or the sandbox has, else 0.
static log_id known(const char* name) {
    log_id id = log_find(self.log, LOG_TEXT, name, length(name));
    return id <= self.log->last_known ? id : 0;
}

static log_id* cleared_slot(log_id name) {
    for (size_t i = 0; name && i < self.cleared_count; i++) {
        if (self.cleared[i] == name) {
            return &self.cleared[i];
        }
    }
    return NULL;
}

static void add_event(enum log_type type, log_id subject, uint32_t value,
                      const struct place* script) {
    if (!self.program_id) {
        self.program_id = add_text(self.program);
    }
    struct log_event event = {.subject = subject,
                              .program = self.program_id,
                              .test = self.test,
                              .file = script ? add_text(script->file) : 0,
                              .line = script ? script->line : 0,
                              .value = value,
                              .by_script = script != NULL};
    log_add(self.log, type, &event, sizeof event);
}

bool is_wanted(const char* name) { return self.log->all_names || known(name); }

void note_read(const char* name, const char* value, const struct place* script) {
    log_id id = known(name);
    // If a name that nobody had at the start has a value, the command gave it one.
    if (!id && !value && self.log->all_names) {
        id = add_text(name);
    }
    if (id && (value || !cleared_slot(id))) {
        add_event(LOG_READ, id, log_fingerprint(value, self.private_root), script);
    }
}

void note_mention(const char* name, const struct place* script) {
    log_id id = self.log->all_names ? add_text(name) : known(name);
    if (id) {
        add_event(LOG_MENTION, id, FINGERPRINT_UNSET, script);
    }
}

void note_started(void) {
    if (!self.unobserved && !self.log->observed) {
        self.log->observed = 1;
    }
}

void note_copy(const struct place* script) { add_event(LOG_COPY, 0, 0, script); }

void note_unobserved(const char* program, const char* reason) {
    self.unobserved = self.unobserved || !program;
    struct log_event event = {.subject = add_text(reason),
                              .program = add_text(program ? program : self.program)};
    log_add(self.log, LOG_UNOBSERVED, &event, sizeof event);
}

void note_cleared(const char* name) {
    log_id id = self.log->all_names ? add_text(name) : known(name);
    size_t count = self.cleared_count;
    if (id && !cleared_slot(id) && count < MOST_CLEARED) {
        self.cleared[count] = id;
        self.cleared_count = count + 1;
    }
}

void note_set(const char* name) {
    if (self.cleared_count) {
        log_id* slot = cleared_slot(log_find(self.log, LOG_TEXT, name, length(name)));
        if (slot) {
            *slot = 0;
        }
    }
}

void note_test(const char* name, size_t size) {
    log_id test = size && !self.cargo.test ? log_add(self.log, LOG_TEXT, name, size) : 0;
    if (self.cargo.test || test == self.test) {
        return;
    }
    if (self.test) {
        self.cleared_count = self.cleared_before_test;
    }
    self.cleared_before_test = self.cleared_count;
    self.test = test;
}

bool is_inherited(const char* text) {
    return text >= self.inherited_start && text < self.inherited_end;
}

bool is_belljars(const char* path) {
    const char* rest = after(path, self.private_root);
    return rest && after(rest, "/lib/");
}

/// A change of user, root directory or namespace can put the audit out of a child's reach.
static bool can_reach_audit(void) {
    return syscall(SYS_faccessat, AT_FDCWD, self.cargo.library, R_OK) == 0 &&
           syscall(SYS_faccessat, AT_FDCWD, self.cargo.log, R_OK) == 0;
}

/// Notes a program whose reads will not be seen. Returns whether to ask for the library.
static bool admit(const char* file, const char* search) {
    int error = errno;
    struct executable found;
    inspect_executable(file, search, &found);
    if (found.name[0] && !can_reach_audit()) {
        found.obstacle = "its user or container cannot reach the audit's log";
        found.preload = false;
    }
    if (found.name[0]) {
        add_event(LOG_RUN, add_text(file), 0, &(struct place){.file = search});
    }
    if (found.obstacle) {
        note_unobserved(found.name, found.obstacle);
    }
    errno = error;
    return found.preload;
}

int launch(const char* file, const char* search, char* const* environment, environment_user* start,
           void* context) {
    // With this variable the loader lists libraries and runs nothing: that is ldd.
    if (!audit_log() || !file || value_among(environment, "LD_TRACE_LOADED_OBJECTS") ||
        !admit(file, search)) {
        return start(environment, context);
    }
    size_t size = self.cleared_count * sizeof(log_id);
    log_id cleared = size ? log_add(self.log, LOG_PRIVATE, self.cleared, size) : 0;
    char state[64 + sizeof self.cargo.log];
    char* end = put_number(put(state, CARRIER_STATE "="), self.test);
    put(put(put_number(put(end, ","), cleared), ","), self.cargo.log);
    return carrier_load(self.cargo.library, state, environment, start, context);
}

void launch_failed(const char* program, const char* reason) { note_unobserved(program, reason); }
