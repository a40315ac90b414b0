// The condition `disk`: writes to regular files and syncs take as long as on a network volume.
#include "interpose.h"
#include "settings.h"

#include <errno.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum { MICROSECONDS_A_WRITE = 1000, BYTES_A_MICROSECOND = 20 };

static void pause_for(int64_t microseconds) {
    struct timespec left = {microseconds / 1000000, microseconds % 1000000 * 1000};
    while (microseconds && clock_nanosleep(CLOCK_MONOTONIC, 0, &left, &left) == EINTR) {
    }
}

/// The data arrives after the delay, so a reader that does not wait for it misses it. Standard
/// output and error are left alone: test runners capture them in files.
static void before_write(int fd, size_t size) {
    int error = errno;
    struct stat status;
    if (settings()->sync && size && fd > STDERR_FILENO && fstat(fd, &status) == 0 &&
        S_ISREG(status.st_mode) && status.st_nlink > 0) {
        pause_for(MICROSECONDS_A_WRITE + (int64_t)(size / BYTES_A_MICROSECOND));
    }
    errno = error;
}

static size_t size_of(const struct iovec* parts, int count) {
    size_t size = 0;
    for (int i = 0; i < count; i++) {
        size += parts[i].iov_len;
    }
    return size;
}

INTERPOSED ssize_t write(int fd, const void* data, size_t size) {
    before_write(fd, size);
    return NEXT(write)(fd, data, size);
}

INTERPOSED ssize_t pwrite(int fd, const void* data, size_t size, off_t offset) {
    before_write(fd, size);
    return NEXT(pwrite)(fd, data, size, offset);
}

INTERPOSED ssize_t pwrite64(int fd, const void* data, size_t size, off64_t offset) {
    before_write(fd, size);
    return NEXT(pwrite64)(fd, data, size, offset);
}

INTERPOSED ssize_t writev(int fd, const struct iovec* parts, int count) {
    before_write(fd, size_of(parts, count));
    return NEXT(writev)(fd, parts, count);
}

/// stdio writes from inside libc, where nothing can stand in for write().
static void before_flush(FILE* stream) {
    if (stream && settings()->sync && __fpending(stream)) {
        before_write(fileno(stream), __fpending(stream));
    }
}

INTERPOSED int fflush(FILE* stream) {
    before_flush(stream);
    return NEXT(fflush)(stream);
}

INTERPOSED int fclose(FILE* stream) {
    before_flush(stream);
    return NEXT(fclose)(stream);
}

static void before_sync(void) { pause_for(settings()->sync * 1000); }

INTERPOSED int fsync(int fd) {
    before_sync();
    return NEXT(fsync)(fd);
}

INTERPOSED int fdatasync(int fd) {
    before_sync();
    return NEXT(fdatasync)(fd);
}

INTERPOSED int syncfs(int fd) {
    before_sync();
    return NEXT(syncfs)(fd);
}

INTERPOSED int msync(void* start, size_t size, int flags) {
    if (flags & MS_SYNC) {
        before_sync();
    }
    return NEXT(msync)(start, size, flags);
}
