// Starts programs that are in the shadow, and hands the library on to those that can use it.
#include "executable.h"
#include "launch.h"
#include "paths.h"
#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/// Empty if the library was not found in LD_PRELOAD.
static char library[LONGEST_LIBRARY_PATH];

__attribute__((constructor)) static void unload(void) { carrier_unload(BELLJAR_LIBRARY, library); }

/// After a change of user, root directory or mounts the loader might complain that it cannot have
/// the library. With real and effective ids apart it would ignore it, and leave a carrier in sight.
static bool loader_would_take_it(void) {
    return syscall(SYS_faccessat, AT_FDCWD, library, R_OK | X_OK) == 0 &&
           syscall(SYS_getuid) == syscall(SYS_geteuid) &&
           syscall(SYS_getgid) == syscall(SYS_getegid);
}

static bool should_follow(const char* file, const char* search, char* const* environment) {
    // With this variable the loader lists libraries and runs nothing: that is ldd.
    if (!library[0] || !file || value_among(environment, "LD_TRACE_LOADED_OBJECTS")) {
        return false;
    }
    int error = errno;
    struct executable found;
    inspect_executable(file, search, &found);
    bool follow = found.native_glibc && loader_would_take_it();
    errno = error;
    return follow;
}

/// Some runs trap execve too. posix_spawn needs no second try: its child has no handlers.
int launch(const char* file, const char* search, char* const* environment, environment_user* start,
           void* context) {
    bool follow = should_follow(file, search, environment);
    int result = 0;
    do {
        result = follow ? carrier_load(library, NULL, environment, start, context)
                        : start(environment, context);
    } while (result == -1 && errno == EINTR);
    return result;
}

/// The program then merely runs without the library.
void launch_failed(const char* program, const char* reason) {
    (void)program;
    (void)reason;
}

static char* skip_blanks(char* text) {
    while (*text == ' ' || *text == '\t') {
        text++;
    }
    return text;
}

/// The kernel would look for a script's interpreter among the real files, and would give it the
/// script's name in the shadow. So where either is in the shadow, the library starts the
/// interpreter.
static int start_file(const char* file, char* const* argv, program_user* use, void* context) {
    struct belljar_where where;
    bool moved = may_be_shadowed(AT_FDCWD, file, true) &&
                 is_elsewhere(&where, AT_FDCWD, file, BELLJAR_FOLLOWS);
    const char* found = moved ? where.path : file;
    int error = errno;
    char line[256];
    long fd = raw_call(SYS_openat, AT_FDCWD, (long)found, O_RDONLY | O_NONBLOCK | O_CLOEXEC, 0, 0,
                       BELLJAR_MARK);
    long size = fd < 0 ? 0 : syscall(SYS_read, fd, line, sizeof line - 1);
    syscall(SYS_close, fd);
    line[size < 0 ? 0 : size] = 0;
    bool script = after(line, "#!") && *argv &&
                  raw_call(SYS_faccessat, AT_FDCWD, (long)found, X_OK, 0, 0, BELLJAR_MARK) == 0;
    errno = error;
    if (!script) {
        return use(found, argv, context);
    }
    char* end = line + span(line, '\n');
    while (end[-1] == ' ' || end[-1] == '\t') {
        end--;
    }
    *end = 0;
    char* interpreter = skip_blanks(line + 2);
    char* option = interpreter;
    while (*option && *option != ' ' && *option != '\t') {
        option++;
    }
    if (*option) {
        *option = 0;
        option = skip_blanks(option + 1);
    }
    bool interpreter_moved = may_be_shadowed(AT_FDCWD, interpreter, true) &&
                             is_elsewhere(&where, AT_FDCWD, interpreter, BELLJAR_FOLLOWS);
    if (!moved && !interpreter_moved) {
        return use(file, argv, context);
    }
    size_t count = 0;
    while (argv[count]) {
        count++;
    }
    char* words[count + 3];
    char** next = words;
    *next++ = interpreter;
    *next = option;
    next += *option != 0;
    *next++ = (char*)file;
    for (size_t i = 1; i <= count; i++) {
        *next++ = argv[i];
    }
    return use(interpreter_moved ? where.path : interpreter, words, context);
}

static int search_and_start(const char* file, const char* search, char* const* argv,
                            program_user* use, void* context) {
    char path[PATH_MAX];
    int error = errno;
    bool found = locate_executable(file, search, path);
    errno = error;
    return found ? start_file(path, argv, use, context) : use(file, argv, context);
}

int find_program(const char* file, const char* search, char* const* argv, program_user* use,
                 void* context) {
    // A script in an empty directory may name an interpreter beside it by the real path.
    if (!file || !argv ||
        !(hints.generation || may_be_shadowed(AT_FDCWD, file, true) ||
          (hints.has_entrances && *file != '/' && find(file, "/")))) {
        return use(file, argv, context);
    }
    return search && !find(file, "/") ? search_and_start(file, search, argv, use, context)
                                      : start_file(file, argv, use, context);
}
