// The condition `date`: the wall clock, deadlines on it and new files' times all move ahead
// together. The monotonic clocks stay as they are.
#include "interpose.h"
#include "settings.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>
#include <utime.h>

enum { YEAR_2001 = 1000000000, LONGEST_RUN = 7 * 24 * 3600 };

static void shift_reading(clockid_t clock, struct timespec* time) {
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
        clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI) {
        time->tv_sec += settings()->shift;
    }
}

INTERPOSED int clock_gettime(clockid_t clock, struct timespec* time) {
    int result = NEXT(clock_gettime)(clock, time);
    if (result == 0) {
        shift_reading(clock, time);
    }
    return result;
}

INTERPOSED int timespec_get(struct timespec* time, int base) {
    return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, time) == 0 ? base : 0;
}

INTERPOSED time_t time(time_t* result) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    if (result) {
        *result = now.tv_sec;
    }
    return now.tv_sec;
}

INTERPOSED int gettimeofday(struct timeval* time, void* zone) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    // The header says that it is never null, and Linux allows it.
    struct timeval* volatile result = time;
    if (result) {
        *result = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    }
    if (zone) {
        *(struct timezone*)zone = (struct timezone){0};
    }
    return 0;
}

/// Root could otherwise write the shifted time to the host's clock, just by setting it to what it
/// has read.
static int refuse_to_set(void) {
    errno = EPERM;
    return -1;
}

INTERPOSED int clock_settime(clockid_t clock, const struct timespec* time) {
    return settings()->shift && clock == CLOCK_REALTIME ? refuse_to_set()
                                                        : NEXT(clock_settime)(clock, time);
}

INTERPOSED int settimeofday(const struct timeval* time, const struct timezone* zone) {
    return settings()->shift ? refuse_to_set() : NEXT(settimeofday)(time, zone);
}

/// A condition variable does not tell which clock it uses, but the value does: only a time on the
/// wall clock is over 31 years. Any other that large means "never", and still does afterwards.
static const struct timespec* real_deadline(const struct timespec* given, struct timespec* copy) {
    if (!given || given->tv_sec < YEAR_2001 + settings()->shift) {
        return given;
    }
    *copy = (struct timespec){given->tv_sec - settings()->shift, given->tv_nsec};
    return copy;
}

#define REAL(deadline) real_deadline(deadline, &(struct timespec){0})

/// A function whose last parameter is a deadline, after one or more others.
#define WAITS_1(name, A)                                                                           \
    INTERPOSED int name(A a, const struct timespec* until) { return NEXT(name)(a, REAL(until)); }
#define WAITS_2(name, A, B)                                                                        \
    INTERPOSED int name(A a, B b, const struct timespec* until) {                                  \
        return NEXT(name)(a, b, REAL(until));                                                      \
    }

WAITS_1(sem_timedwait, sem_t*)
WAITS_1(pthread_mutex_timedlock, pthread_mutex_t*)
WAITS_1(pthread_rwlock_timedrdlock, pthread_rwlock_t*)
WAITS_1(pthread_rwlock_timedwrlock, pthread_rwlock_t*)
WAITS_2(sem_clockwait, sem_t*, clockid_t)
WAITS_2(pthread_mutex_clocklock, pthread_mutex_t*, clockid_t)
WAITS_2(pthread_cond_timedwait, pthread_cond_t*, pthread_mutex_t*)
WAITS_2(pthread_timedjoin_np, pthread_t, void**)

INTERPOSED int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                      clockid_t clock, const struct timespec* until) {
    return NEXT(pthread_cond_clockwait)(condition, mutex, clock, REAL(until));
}

INTERPOSED int clock_nanosleep(clockid_t clock, int flags, const struct timespec* until,
                               struct timespec* left) {
    return NEXT(clock_nanosleep)(clock, flags, REAL(until), left);
}

#define SETS_TIMER(name, Timer)                                                                    \
    INTERPOSED int name(Timer timer, int flags, const struct itimerspec* given,                    \
                        struct itimerspec* old) {                                                  \
        struct itimerspec real = {given->it_interval, *REAL(&given->it_value)};                    \
        return NEXT(name)(timer, flags, &real, old);                                               \
    }

SETS_TIMER(timerfd_settime, int)
SETS_TIMER(timer_settime, timer_t)

// The kernel stamps files with the real time. Those stamps must show as the shifted time, older
// ones must stay as they are or every compiler's cache goes stale, and a time that a program sets
// must read back unchanged. So two adjacent spans change places: the run's own, and the one that
// the shift skips.

static int64_t swap_spans(int64_t time, int64_t first, int64_t second) {
    int64_t start = settings()->start;
    if (time < start || time >= start + first + second) {
        return time;
    }
    return time < start + first ? time + second : time - first;
}

static int64_t shown(int64_t time) { return swap_spans(time, LONGEST_RUN, settings()->shift); }
static int64_t stored(int64_t time) { return swap_spans(time, settings()->shift, LONGEST_RUN); }

/// On the 64-bit processors that belljar supports, struct stat64 and the kernel's are this too.
static int status_at(int directory, const char* path, void* buffer, int flags) {
    struct stat* status = buffer;
    int result = (int)NEXT(syscall)(SYS_newfstatat, directory, path, status, flags);
    if (result == 0) {
        status->st_atime = shown(status->st_atime);
        status->st_mtime = shown(status->st_mtime);
        status->st_ctime = shown(status->st_ctime);
    }
    return result;
}

static int status_of(int fd, void* buffer) {
    return status_at(fd == AT_FDCWD ? -1 : fd, "", buffer, AT_EMPTY_PATH);
}

// Programs that were built against glibc 2.32 or older call the functions with __ and a version.
// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses)
#define STATUS(name, old_name, call, ...)                                                          \
    INTERPOSED int name(__VA_ARGS__) { return call; }                                              \
    INTERPOSED int old_name(int version __attribute__((unused)), __VA_ARGS__) { return call; }
#define STATUS_FAMILY(size)                                                                        \
    STATUS(stat##size, __xstat##size, status_at(AT_FDCWD, path, to, 0), const char* path,          \
           struct stat##size* to)                                                                  \
    STATUS(lstat##size, __lxstat##size, status_at(AT_FDCWD, path, to, AT_SYMLINK_NOFOLLOW),        \
           const char* path, struct stat##size* to)                                                \
    STATUS(fstat##size, __fxstat##size, status_of(fd, to), int fd, struct stat##size* to)          \
    STATUS(fstatat##size, __fxstatat##size, status_at(fd, path, to, flags), int fd,                \
           const char* path, struct stat##size* to, int flags)

STATUS_FAMILY()
STATUS_FAMILY(64)
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)

static int extended_status(int directory, const char* path, int flags, unsigned mask,
                           struct statx* status) {
    int result = (int)NEXT(syscall)(SYS_statx, directory, path, flags, mask, status);
    if (result == 0) {
        status->stx_atime.tv_sec = shown(status->stx_atime.tv_sec);
        status->stx_btime.tv_sec = shown(status->stx_btime.tv_sec);
        status->stx_ctime.tv_sec = shown(status->stx_ctime.tv_sec);
        status->stx_mtime.tv_sec = shown(status->stx_mtime.tv_sec);
    }
    return result;
}

INTERPOSED int statx(int directory, const char* path, int flags, unsigned mask, struct statx* to) {
    return extended_status(directory, path, flags, mask, to);
}

/// A file's two times as they are to be stored. Null, for "now", stays null.
#define STORED(Time, fraction, given)                                                              \
    ((given) ? (struct Time[]){{stored((given)[0].tv_sec), (given)[0].fraction},                   \
                               {stored((given)[1].tv_sec), (given)[1].fraction}}                   \
             : NULL)

INTERPOSED int utimensat(int fd, const char* path, const struct timespec times[2], int flags) {
    return NEXT(utimensat)(fd, path, STORED(timespec, tv_nsec, times), flags);
}

INTERPOSED int futimens(int fd, const struct timespec times[2]) {
    return NEXT(futimens)(fd, STORED(timespec, tv_nsec, times));
}

INTERPOSED int utimes(const char* path, const struct timeval times[2]) {
    return NEXT(utimes)(path, STORED(timeval, tv_usec, times));
}

INTERPOSED int lutimes(const char* path, const struct timeval times[2]) {
    return NEXT(lutimes)(path, STORED(timeval, tv_usec, times));
}

INTERPOSED int futimes(int fd, const struct timeval times[2]) {
    return NEXT(futimes)(fd, STORED(timeval, tv_usec, times));
}

INTERPOSED int utime(const char* path, const struct utimbuf* times) {
    return NEXT(utime)(
        path, times ? &(struct utimbuf){stored(times->actime), stored(times->modtime)} : NULL);
}

/// libuv makes these calls by number, and libstdc++ its waits for a future.
// NOLINTBEGIN(performance-no-int-to-ptr)
INTERPOSED long syscall(long number, ...) {
    long a[6];
    va_list rest;
    va_start(rest, number);
    for (int i = 0; i < 6; i++) {
        a[i] = va_arg(rest, long);
    }
    va_end(rest);
    if (number == SYS_clock_gettime) {
        return clock_gettime((clockid_t)a[0], (struct timespec*)a[1]);
    }
    if ((number == SYS_clock_settime || number == SYS_settimeofday) && settings()->shift) {
        return refuse_to_set();
    }
    if (number == SYS_statx) {
        return extended_status((int)a[0], (char*)a[1], (int)a[2], a[3], (struct statx*)a[4]);
    }
    if (number == SYS_utimensat) {
        const struct timespec* times = (struct timespec*)a[2];
        return NEXT(syscall)(number, a[0], a[1], STORED(timespec, tv_nsec, times), a[3]);
    }
    if (number == SYS_futex && (a[1] & FUTEX_CLOCK_REALTIME)) {
        return NEXT(syscall)(number, a[0], a[1], a[2], REAL((struct timespec*)a[3]), a[4], a[5]);
    }
    return NEXT(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
// NOLINTEND(performance-no-int-to-ptr)
