// dash exports nothing, but its calls of libc show what it is doing:
//
//   $NAME       strchr(NAME, '=') on the parsed word, which has a marker before the name
//   $((NAME))   mempcpy of the name, then strtoimax of its value
//   a hit       strchrnul(NAME=VALUE, '='), straight after either of those
//   unset NAME  strchrnul(end of NAME, '='), then mempcpy of the name; so does any assignment
//
// None of that is promised, so each dash binary must first show it on a canary script.
#include "adapters.h"
#include "divert.h"
#include "interpose.h"
#include "process.h"
#include "text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// From dash's parser.
enum { ESCAPE = 0x81, VARIABLE = 0x82, END_OF_VARIABLE = 0x83 };
enum { FORM = 0x0f, OR_EMPTY = 0x10 };
enum { PLAIN = 1, DEFAULT, ALTERNATIVE, REQUIRED, ASSIGN, LAST_FORM = 10 };

static const char self_check[] = "belljar-self-check";
static const char canary_script[] = "unset U; export E; O=1; : $A ${B:-$C} ${A:-$N} $O $((D+A))";
static const char canary_trace[] = "-U +A ?B ?C +A ?D +A ";

static struct {
    enum { NOTHING, EXPANDING, COPIED, AT_NAME_END } last;
    char name[256];
    const unsigned char* word; ///< When EXPANDING: what follows the name's '='.
    unsigned form;
    const char* name_end;
    const char* declared; ///< The last argument of `export` or `local`, which keep the value.
    unsigned skip;        ///< Expansions to come that lie in a branch not taken.
    bool checking;
    char trace[sizeof canary_trace + 8];
} dash;

/// The canary's names have one letter; others are those that dash sets as it starts.
static void trace(const char* mark, const char* name) {
    if (length(name) == 1 && length(dash.trace) + 4 <= sizeof dash.trace) {
        put(put(put(dash.trace + length(dash.trace), mark), name), " ");
    }
}

static unsigned count_expansions(const unsigned char* word) {
    unsigned count = 0;
    for (unsigned depth = 1; depth && *word; word++) {
        if (*word == ESCAPE) {
            word++;
        } else if (*word == VARIABLE) {
            count++;
            depth += (*++word & FORM) != PLAIN;
        } else if (*word == END_OF_VARIABLE) {
            depth--;
        }
    }
    return count;
}

static bool is_name(const char* text) {
    return *text == '_' || ((*text | 0x20) >= 'a' && (*text | 0x20) <= 'z');
}

/// The look-up of dash.name has given `value`, or nothing.
static void looked_up(const char* value) {
    if (!value || is_inherited(value)) {
        if (dash.checking) {
            trace(value ? "+" : "?", dash.name);
        } else {
            note_read(dash.name, value, &(struct place){0});
        }
    }
    if (dash.last == EXPANDING) {
        bool present = value && (*value || !(dash.form & OR_EMPTY));
        unsigned form = dash.form & FORM;
        if (form >= DEFAULT && form <= ASSIGN && present != (form == ALTERNATIVE)) {
            dash.skip = count_expansions(dash.word);
        }
    }
    dash.last = NOTHING;
}

/// dash has gone on to something else, so an expansion that had no hit found nothing.
static void settle(void) {
    if (dash.last == EXPANDING) {
        looked_up(NULL);
    }
    dash.last = NOTHING;
}

static char* on_strchr(const char* text, int wanted) {
    settle();
    char* found = strchr(text, wanted);
    if (wanted != '=') {
        return found;
    }
    const unsigned char* before = (const unsigned char*)text - 2;
    unsigned form = before[1] & FORM;
    if (!found || before[0] != VARIABLE || form < PLAIN || form > LAST_FORM) {
        dash.declared = text;
    } else if (dash.skip) {
        dash.skip--;
    } else if (is_name(text) && put_within(dash.name, sizeof dash.name, text, span(text, '='))) {
        dash.last = EXPANDING;
        dash.word = (const unsigned char*)found + 1;
        dash.form = before[1];
    }
    return found;
}

static char* on_strchrnul(const char* text, int wanted) {
    if ((dash.last == EXPANDING || dash.last == COPIED) && value_in(text, dash.name)) {
        looked_up(value_in(text, dash.name));
    }
    settle();
    if (wanted == '=' && !*text) {
        dash.last = AT_NAME_END;
        dash.name_end = text;
    }
    return strchrnul(text, wanted);
}

static void* on_mempcpy(void* to, const void* from, size_t size) {
    bool assigning = dash.last == AT_NAME_END && (const char*)from + size == dash.name_end;
    settle();
    if (size && is_name(from) && put_within(dash.name, sizeof dash.name, from, size)) {
        if (!assigning) {
            dash.last = COPIED;
        } else if (from == dash.declared) {
            dash.declared = NULL;
        } else if (dash.checking) {
            trace("-", dash.name);
        } else {
            note_cleared(dash.name);
        }
    }
    return mempcpy(to, from, size);
}

static void before_number(const char* text, int base) {
    if (dash.last == COPIED && base == 0 && !*text) {
        looked_up(NULL);
    }
    settle();
}

static intmax_t on_strtoimax(const char* text, char** end, int base) {
    before_number(text, base);
    // By name, because the headers of glibc 2.38 turn a plain call into the one below.
    return NEXT(strtoimax)(text, end, base);
}

/// Programs that are built against glibc 2.38 or later call this one, which also reads 0b101.
static intmax_t on_c23_strtoimax(const char* text, char** end, int base) {
    before_number(text, base);
    static void* next;
    return ((__typeof__(&strtoimax))next_definition(&next, "__isoc23_strtoimax"))(text, end, base);
}

static size_t on_strcspn(const char* text, const char* stops) {
    settle();
    dash.declared = NULL;
    return strcspn(text, stops);
}

/// Finds, or with `add` records, the verdict on this dash binary.
static bool verdict(bool passed, bool add) {
    struct stat status;
    if (syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/exe", &status, 0) != 0) {
        return false;
    }
    uint64_t key[] = {status.st_dev, status.st_ino, passed};
    return (add ? log_add : log_find)(audit_log(), LOG_PRIVATE, key, sizeof key);
}

static void on_exit_now(int status) {
    settle();
    if (dash.checking) {
        verdict(equal(dash.trace, canary_trace), true);
    }
    _exit(status);
}

static void run_canary(void) {
    char* const argv[] = {(char*)self_check, "-c", (char*)canary_script, NULL};
    char* const environment[] = {"A=1", NULL};
    pid_t child = fork();
    if (child == 0) {
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        execve("/proc/self/exe", argv, environment);
        _exit(1);
    }
    if (child > 0) {
        syscall(SYS_wait4, child, NULL, 0, NULL);
    }
}

static bool passes_self_check(void) {
    if (!verdict(true, false) && !verdict(false, false)) {
        run_canary();
    }
    return verdict(true, false);
}

bool dash_start(const char* executable, char** argv) {
    dash.checking = equal(argv[0], self_check);
    if (!equal(executable, "dash") && !dash.checking) {
        return false;
    }
    bool hooked = (dash.checking || passes_self_check()) && divert_import("_exit", on_exit_now) &&
                  divert_import("strchr", on_strchr) && divert_import("strchrnul", on_strchrnul) &&
                  divert_import("mempcpy", on_mempcpy) && divert_import("strcspn", on_strcspn) &&
                  (divert_import("strtoimax", on_strtoimax) ||
                   divert_import("__isoc23_strtoimax", on_c23_strtoimax));
    if (!hooked && !dash.checking) {
        note_unobserved_shell(argv, "this build of dash failed the audit's self-check");
    }
    return true;
}
