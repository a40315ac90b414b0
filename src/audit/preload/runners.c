// Learns the running test's name from what pytest and GoogleTest make public anyway, and from what
// belljar's hooks in other runners tell the supervisor.
#include "adapters.h"
#include "interpose.h"
#include "process.h"
#include "text.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

IF_PRESENT const char* gnu_get_libc_version(void);

/// As belljar/watch/protocol.hpp has it.
#define SUPERVISOR "/dev/null/belljar"

static bool is_gtest;
static bool is_pytest;

void runners_saw_read(const char* name) {
    // The names come out of a FILE's buffer, which takes glibc's layout.
    if (equal(name, "GTEST_ALSO_RUN_DISABLED_TESTS") && gnu_get_libc_version) {
        is_gtest = true;
    }
}

/// pytest keeps "NAME (PHASE)" in a variable. A test that empties its environment unsets that too.
void runners_saw_change(const char* name, const char* value) {
    static bool tearing_down;
    if (!equal(name, "PYTEST_CURRENT_TEST")) {
        return;
    }
    if (value) {
        is_pytest = true;
        size_t size = length(value);
        while (size && !after(value + size, " (")) {
            size--;
        }
        tearing_down = equal(value + size, " (teardown)");
        note_test(value, size);
    } else if (tearing_down) {
        note_test("", 0);
    }
}

// glibc's headers promise that a path is not null, yet the kernel only answers EFAULT to one.
static bool is_given(const void* volatile pointer) { return pointer; }

/// The hooks put more after the name, past this byte.
static void note_announced(const char* message, size_t size) {
    size_t name = 0;
    while (name < size && message[name] != '\x1f') {
        name++;
    }
    note_test(message, name);
}

INTERPOSED int setxattr(const char* path, const char* name, const void* value, size_t size,
                        int flags) {
    if (is_given(path) && equal(path, SUPERVISOR) &&
        (equal(name, "test") || equal(name, "setup")) && !is_pytest && audit_log()) {
        note_announced(value, size);
    }
    return NEXT(setxattr)(path, name, value, size, flags);
}

INTERPOSED int mkdir(const char* path, mode_t mode) {
    const char* test = is_given(path) ? after(path, SUPERVISOR "/test/") : NULL;
    test = !test && is_given(path) ? after(path, SUPERVISOR "/setup/") : test;
    if (test && audit_log() && syscall(SYS_gettid) == getpid()) {
        node_settle();
        note_announced(test, length(test));
    }
    return NEXT(mkdir)(path, mode);
}

static void name_gtest(const char* name, size_t size) {
    note_test(name, size);
    // So that writes get the name too.
    int error = errno;
    syscall(SYS_setxattr, SUPERVISOR, "test", name, size, 0);
    errno = error;
}

/// GoogleTest flushes stdout after the line that starts a test, and the one that ends it.
static void read_last_line(const FILE* stream) {
    const char* start = stream->_IO_buf_base;
    const char* end = stream->_IO_write_ptr;
    if (end == start) {
        // A terminal's line has been written already, but is still in the buffer.
        while (end < stream->_IO_buf_end && *end++ != '\n') {
        }
    }
    if (end == start || *--end != '\n') {
        return;
    }
    const char* from = end;
    while (from > start && from[-1] != '\n') {
        from--;
    }
    char line[1024];
    if (!put_within(line, sizeof line, from, (size_t)(end - from))) {
        return;
    }
    static const char run[] = "[ RUN      ] ";
    const char* name = find(line, run);
    if (name) {
        name += length(run);
        name = after(name, "\033[m") ? after(name, "\033[m") : name;
        name_gtest(name, length(name));
    } else if (find(line, "[       OK ] ") || find(line, "[  FAILED  ] ") ||
               find(line, "[  SKIPPED ] ")) {
        name_gtest("", 0);
    }
}

INTERPOSED int fflush(FILE* stream) {
    if (is_gtest && stream == stdout) {
        flockfile(stream);
        read_last_line(stream);
        funlockfile(stream);
    }
    return NEXT(fflush)(stream);
}
