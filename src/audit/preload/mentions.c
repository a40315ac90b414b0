// For a shell whose expansions cannot be seen: the names that follow a $ in its arguments and in
// the files that it opens, which are its script and those that it sources.
#include "adapters.h"
#include "divert.h"
#include "process.h"
#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LARGEST_SCRIPT = 4 << 20 };

static bool is_name_letter(char letter, bool first) {
    return letter == '_' || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z') ||
           (!first && letter >= '0' && letter <= '9');
}

static void scan(const char* text, const char* end, const char* file) {
    struct place place = {file, 1};
    while (text < end) {
        place.line += *text == '\n';
        if (*text++ != '$') {
            continue;
        }
        if (text < end && *text == '{') {
            text += text + 1 < end && (text[1] == '#' || text[1] == '!') ? 2 : 1;
        }
        const char* start = text;
        while (text < end && is_name_letter(*text, text == start)) {
            text++;
        }
        char name[256];
        if (text > start && put_within(name, sizeof name, start, (size_t)(text - start))) {
            note_mention(name, &place);
        }
    }
}

/// It stands in for open(), whose variable argument is passed as a fixed one would be.
static int on_open(const char* path, int flags, mode_t mode) {
    int fd = open(path, flags, mode);
    int error = errno;
    struct stat status;
    if (fd >= 0 && (flags & O_ACCMODE) == O_RDONLY && syscall(SYS_fstat, fd, &status) == 0 &&
        S_ISREG(status.st_mode) && status.st_size <= LARGEST_SCRIPT) {
        char* text = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
        if (text != MAP_FAILED) {
            scan(text, text + status.st_size, path);
            munmap(text, status.st_size);
        }
    }
    errno = error;
    return fd;
}

void note_unobserved_shell(char** argv, const char* reason) {
    note_unobserved(NULL, reason);
    for (argv++; *argv; argv++) {
        scan(*argv, *argv + length(*argv), NULL);
    }
    divert_import("open", on_open);
    divert_import("open64", on_open);
}
