// Tells the supervisor which GoogleTest test runs. GoogleTest has no hook that can be added from
// outside, but it flushes stdout after the line that starts a test, and after the one that ends it.
#include "interpose.h"
#include "text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/// Only glibc has it, and only glibc's FILE is known here.
IF_PRESENT const char* gnu_get_libc_version(void);

/// As belljar/watch/protocol.hpp has it.
static void announce(const char* name) {
    syscall(SYS_setxattr, "/dev/null/belljar", "test", name, length(name), 0);
}

/// Takes this library out of LD_PRELOAD, so that the programs that tests start run without it.
static void hide(void) {
    const char* list = value_among(environ, "LD_PRELOAD");
    const char* rest = list ? list + span(list, ':') : NULL;
    const char* ours = list ? find(list, "/gtest.so") : NULL;
    if (ours && ours < rest) {
        *rest ? setenv("LD_PRELOAD", rest + 1, 1) : unsetenv("LD_PRELOAD");
    }
}

/// Copies the last whole line that the stream holds, if it fits.
static bool last_line(const FILE* stream, char* line, size_t room) {
    const char* start = stream->_IO_buf_base;
    const char* end = stream->_IO_write_ptr;
    if (end == start) {
        // A terminal's line has been written already, but is still in the buffer.
        while (end < stream->_IO_buf_end && *end++ != '\n') {
        }
    }
    if (end == start || *--end != '\n') {
        return false;
    }
    const char* from = end;
    while (from > start && from[-1] != '\n') {
        from--;
    }
    return put_within(line, room, from, (size_t)(end - from));
}

static void read_line(const char* line) {
    static const char start_mark[] = "[ RUN      ] ";
    const char* name = find(line, start_mark);
    if (name) {
        name += length(start_mark);
        const char* after_colour = after(name, "\033[m");
        hide();
        announce(after_colour ? after_colour : name);
    } else if (find(line, "[       OK ] ") || find(line, "[  FAILED  ] ") ||
               find(line, "[  SKIPPED ] ")) {
        announce("");
    }
}

INTERPOSED int fflush(FILE* stream) {
    if (stream == stdout && gnu_get_libc_version) {
        const int error = errno;
        char line[4096];
        flockfile(stream);
        if (last_line(stream, line, sizeof line)) {
            read_line(line);
        }
        funlockfile(stream);
        errno = error;
    }
    return NEXT(fflush)(stream);
}
