// Picks the adapter for the program that the library finds itself in.
#include "adapters.h"
#include "interpose.h"
#include "process.h"
#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

IF_PRESENT const char* gnu_get_libc_version(void);
IF_PRESENT void Perl_sv_free(void);
IF_PRESENT void JLI_Launch(void);
IF_PRESENT void JNI_CreateJavaVM(void);

/// Whether `executable` is `name`, perhaps with a version after it.
static bool is_called(const char* executable, const char* name) {
    const char* rest = after(executable, name);
    return rest && (!*rest || *rest == '-' || *rest == '.' || (*rest >= '0' && *rest <= '9'));
}

static bool awk_may_read(char** argv) {
    for (; *argv; argv++) {
        if (after(*argv, "-f") || find(*argv, "ENVIRON")) {
            return true;
        }
    }
    return false;
}

static bool is_among(const char* executable, const char* const* names) {
    while (*names && !is_called(executable, *names)) {
        names++;
    }
    return *names;
}

static bool is_other_shell(const char* executable) {
    static const char* const names[] = {"zsh",  "ksh", "mksh", "lksh", "yash", "posh",
                                        "fish", "csh", "tcsh", "sh",   "bash", NULL};
    return is_among(executable, names);
}

/// Whether the program takes the whole environment at its start, and then asks only its own copy.
static bool reads_a_copy(const char* executable, char** argv) {
    static const char* const names[] = {"make", "gmake",  "bmake",  "busybox", "tclsh", "wish",
                                        "php",  "pypy",   "dotnet", "beam",    "bun",   "perl",
                                        "java", "expect", "pwsh",   "nu",      NULL};
    return is_among(executable, names) || Perl_sv_free || JLI_Launch || JNI_CreateJavaVM ||
           (ends_with(executable, "awk") && awk_may_read(argv));
}

/// These two walk the environment themselves, and their arguments say what for.
static void note_printing(const char* executable, char** argv) {
    bool printenv = equal(executable, "printenv");
    if ((printenv || equal(executable, "env")) && !argv[1]) {
        note_copy(NULL);
    }
    for (argv++; printenv && *argv; argv++) {
        if (**argv != '-') {
            note_read(*argv, value_among(environ, *argv), &(struct place){0});
        }
    }
}

static bool read_link(const char* link, char target[PATH_MAX]) {
    long size = syscall(SYS_readlinkat, AT_FDCWD, link, target, PATH_MAX - 1);
    target[size < 0 ? 0 : size] = 0;
    return size > 0;
}

/// A new process's first look into /proc is slow, so that is only for a name that may mislead.
static const char* executable_name(const char* given, char path[PATH_MAX]) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const char* started = (const char*)getauxval(AT_EXECFN);
    bool plain =
        started && equal(base_name(started), base_name(given)) && !read_link(started, path);
    return base_name(!plain && read_link("/proc/self/exe", path) ? path : given);
}

__attribute__((constructor)) static void start(int argc, char** argv) {
    if (audit_log() && !gnu_get_libc_version) {
        // A static program has handed the library on. musl gives a constructor no arguments.
        note_unobserved(NULL, "linked against musl");
        return;
    }
    if (!audit_log() || argc < 1) {
        return;
    }
    int error = errno;
    char path[PATH_MAX];
    const char* executable = executable_name(argv[0], path);

    if (!bash_start(argv) && !dash_start(executable, argv) && !python_start(executable) &&
        !node_start()) {
        note_printing(executable, argv);
        static const char own_copy[] = "it reads its own copy of the environment";
        if (is_other_shell(executable)) {
            note_unobserved_shell(argv, own_copy);
        } else if (reads_a_copy(executable, argv)) {
            note_unobserved(NULL, own_copy);
        }
    }
    note_started();
    errno = error;
}
