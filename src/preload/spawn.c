// Every way in which libc starts a program, so that the library follows into it.
#include "interpose.h"
#include "launch.h"
#include "text.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef int exec_function(const char*, char* const*, char* const*);

static exec_function* next_exec(bool search) { return search ? NEXT(execvpe) : NEXT(execve); }

/// A child that has just been forked would take page faults to look this up, once for each program
/// that a shell starts.
__attribute__((constructor)) static void find_exec_early(void) { next_exec(false); }

static const char* search_path(bool search) {
    if (!search) {
        return NULL;
    }
    const char* path = value_among(environ, "PATH");
    return path ? path : "/bin:/usr/bin";
}

struct exec_call {
    exec_function* function; ///< Null for execveat and fexecve.
    const char* file;        ///< Null for fexecve.
    char* const* argv;
    int directory;
    int flags;
};

static int call_exec(char* const* environment, void* context) {
    const struct exec_call* call = context;
    if (call->function) {
        return call->function(call->file, call->argv, environment);
    }
    if (!call->file) {
        return NEXT(fexecve)(call->directory, call->argv, environment);
    }
    return NEXT(execveat)(call->directory, call->file, call->argv, environment, call->flags);
}

__attribute__((weak)) int find_program(const char* file, const char* search, char* const* argv,
                                       program_user* use, void* context) {
    (void)search;
    return use(file, argv, context);
}

struct exec_request {
    bool search;
    char* const* environment;
};

static int exec_found(const char* file, char* const* argv, void* context) {
    const struct exec_request* request = context;
    struct exec_call call = {.function = next_exec(request->search), .file = file, .argv = argv};
    return launch(file, search_path(request->search), request->environment, call_exec, &call);
}

static int exec(const char* file, bool search, char* const* argv, char* const* environment) {
    return find_program(file, search_path(search), argv, exec_found,
                        &(struct exec_request){search, environment});
}

INTERPOSED int execve(const char* path, char* const argv[], char* const envp[]) {
    return exec(path, false, argv, envp);
}

INTERPOSED int execvpe(const char* file, char* const argv[], char* const envp[]) {
    return exec(file, true, argv, envp);
}

INTERPOSED int execv(const char* path, char* const argv[]) {
    return exec(path, false, argv, environ);
}

INTERPOSED int execvp(const char* file, char* const argv[]) {
    return exec(file, true, argv, environ);
}

static int exec_at(int directory, const char* file, char* const* argv, char* const* environment,
                   int flags) {
    struct exec_call call = {.file = file, .argv = argv, .directory = directory, .flags = flags};
    char path[PATH_MAX];
    file = file ? file : "";
    if (directory < 0 || *file == '/' || length(file) > sizeof path - 32) {
        return launch(file, NULL, environment, call_exec, &call);
    }
    char* end = put_number(put(path, "/proc/self/fd/"), (uint32_t)directory);
    put(put(end, *file ? "/" : ""), file);
    return launch(path, NULL, environment, call_exec, &call);
}

INTERPOSED int execveat(int fd, const char* path, char* const argv[], char* const envp[],
                        int flags) {
    return exec_at(fd, path, argv, envp, flags);
}

INTERPOSED int fexecve(int fd, char* const argv[], char* const envp[]) {
    return exec_at(fd, NULL, argv, envp, 0);
}

static int exec_list(const char* file, bool search, bool with_environment, const char* first,
                     va_list rest) {
    size_t count = 0;
    va_list counting;
    va_copy(counting, rest);
    for (const char* word = first; word; word = va_arg(counting, const char*)) {
        count++;
    }
    va_end(counting);
    char* argv[count + 1];
    argv[0] = (char*)first;
    for (size_t i = 1; i <= count; i++) {
        argv[i] = va_arg(rest, char*);
    }
    return exec(file, search, argv, with_environment ? va_arg(rest, char**) : environ);
}

#define EXEC_LIST(name, search, with_environment)                                                  \
    INTERPOSED int name(const char* file, const char* first, ...) {                                \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(file, search, with_environment, first, rest);                       \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

EXEC_LIST(execl, false, false)
EXEC_LIST(execle, false, true)
EXEC_LIST(execlp, true, false)

struct spawn_call {
    __typeof__(&posix_spawn) function;
    pid_t* pid;
    const char* file;
    const posix_spawn_file_actions_t* actions;
    const posix_spawnattr_t* attributes;
    char* const* argv;
    const char* search;
    char* const* environment;
};

static int call_spawn(char* const* environment, void* context) {
    const struct spawn_call* call = context;
    return call->function(call->pid, call->file, call->actions, call->attributes, call->argv,
                          environment);
}

static int spawn_found(const char* file, char* const* argv, void* context) {
    struct spawn_call* call = context;
    call->file = file;
    call->argv = argv;
    return launch(file, call->search, call->environment, call_spawn, call);
}

#define SPAWN(name, on_path)                                                                       \
    INTERPOSED int name(pid_t* pid, const char* file, const posix_spawn_file_actions_t* actions,   \
                        const posix_spawnattr_t* attributes, char* const argv[],                   \
                        char* const envp[]) {                                                      \
        struct spawn_call call = {NEXT(name),           pid, file, actions, attributes, argv,      \
                                  search_path(on_path), envp};                                     \
        return find_program(file, call.search, argv, spawn_found, &call);                          \
    }

SPAWN(posix_spawn, false)
SPAWN(posix_spawnp, true)

// system and popen start their shell inside libc, with environ. Changing that for the moment would
// upset other threads, so the shell is told to export the carriers and start itself again.

enum { LONGEST_ARGUMENT = 128 << 10 };

static char* put_quoted(char* to, const char* text) {
    to = put(to, " '");
    for (; *text; text++) {
        to = *text == '\'' ? put(to, "'\\''") : put_bytes(to, text, 1);
    }
    return put(to, "'");
}

struct shell_call {
    const char* command;
    char* const* environment;
    char* wrapped; ///< From malloc; null if the command must go as it is.
};

static int wrap_command(char* const* environment, void* context) {
    struct shell_call* call = context;
    if (environment == call->environment) {
        return 0;
    }
    size_t room = 4 * length(call->command) + 64;
    for (char* const* entry = environment; *entry; entry++) {
        room += 4 * length(*entry) + 3;
    }
    char* text = malloc(room);
    if (text) {
        char* end = put(text, "export");
        char* const* old = call->environment;
        for (char* const* entry = environment; *entry; entry++) {
            const char* before = old && *old ? *old++ : NULL;
            end = *entry == before ? end : put_quoted(end, *entry);
        }
        put(put_quoted(put(end, "; exec /bin/sh -c"), call->command), " sh");
    }
    if (text && length(text) < LONGEST_ARGUMENT) {
        call->wrapped = text;
    } else {
        free(text);
        launch_failed("sh", "its command is too long to follow");
    }
    return 0;
}

static char* wrapped(const char* command) {
    struct shell_call call = {command, environ, NULL};
    if (command) {
        launch("/bin/sh", NULL, call.environment, wrap_command, &call);
    }
    return call.wrapped;
}

INTERPOSED int system(const char* command) {
    char* text = wrapped(command);
    int status = NEXT(system)(text ? text : command);
    free(text);
    return status;
}

INTERPOSED FILE* popen(const char* command, const char* mode) {
    char* text = wrapped(command);
    FILE* stream = NEXT(popen)(text ? text : command, mode);
    free(text);
    return stream;
}
