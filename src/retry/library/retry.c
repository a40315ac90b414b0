// Keeps the supervisor from showing as EINTR.
//
// A trapped call sleeps until the supervisor takes it, and a signal whose handler lacks SA_RESTART
// ends that sleep with EINTR, even in a call such as mkdir(2) that never gives it otherwise. The
// call has then done nothing, so it is made again, as if the signal had come just before it. Where
// the call itself could have been sleeping, EINTR is kept.
//
// Enforcement does not depend on any of this: each attempt is trapped like the first.
#include "call.h"
#include "paths.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/fs.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

long make(struct call* call) {
    const long* word = call->word;
    return call->next
               ? call->next(word[0], word[1], word[2], word[3], word[4], word[5])
               : raw_call(call->number, word[0], word[1], word[2], word[3], word[4], word[5]);
}

bool failed_with(int error, long result) { return (int)result == -1 && errno == error; }

int directory_of(const struct call* call) {
    return call->directory == NONE ? AT_FDCWD : (int)call->word[call->directory];
}

static long interrupted(void) {
    errno = EINTR;
    return -1;
}

/// For calls that never sleep.
long repeat(struct call* call) {
    int error = errno;
    long result = 0;
    while (failed_with(EINTR, result = make(call))) {
        errno = error;
    }
    return result;
}

/// For functions that never sleep, and cannot be called twice: mkstemp has filled in its template,
/// and freopen has closed its stream. Signals wait until they return.
long hold_signals(struct call* call) {
    // The kernel kills a process that blocks one of these as it faults.
    unsigned long long held = ~0ULL;
    static const char faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    for (size_t i = 0; i < sizeof faults; i++) {
        held &= ~(1ULL << (faults[i] - 1));
    }
    unsigned long long before = 0;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &held, &before, sizeof held);
    long result = make(call);
    int error = errno;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
    errno = error;
    return result;
}

/// A change of user makes a process undumpable, and a supervisor without CAP_SYS_PTRACE, as in
/// Docker, could then not examine its calls.
long change_user(struct call* call) {
    bool was_dumpable = syscall(SYS_prctl, PR_GET_DUMPABLE) == 1;
    long result = repeat(call);
    int error = errno;
    if (was_dumpable && syscall(SYS_prctl, PR_CAPBSET_READ, CAP_SYS_PTRACE) == 0) {
        syscall(SYS_prctl, PR_SET_DUMPABLE, 1);
    }
    errno = error;
    return result;
}

/// readdir gives null at the end too, and then leaves errno alone.
long read_directory(struct call* call) {
    int error = errno;
    long entry = 0;
    do {
        errno = 0;
        entry = make(call);
    } while (!entry && errno == EINTR);
    errno = errno ? errno : error;
    return entry;
}

// Opening a file.

enum opening {
    NEVER_WAITS,
    WAITS_FOR_PEER,    ///< A FIFO.
    WAITS_FOR_CARRIER, ///< A serial line.
};

static enum opening opening_of(long directory, long path) {
    enum { UART = 4, USB_MODEM = 166, USB_SERIAL = 188, SMALL_UART = 204 };
    int error = errno;
    struct statx file;
    bool exists = syscall(SYS_statx, directory, path, 0, STATX_TYPE, &file) == 0;
    errno = error;
    if (exists && S_ISCHR(file.stx_mode)) {
        unsigned kind = file.stx_rdev_major;
        bool serial = kind == UART || kind == USB_MODEM || kind == USB_SERIAL || kind == SMALL_UART;
        return serial ? WAITS_FOR_CARRIER : NEVER_WAITS;
    }
    return exists && S_ISFIFO(file.stx_mode) ? WAITS_FOR_PEER : NEVER_WAITS;
}

static void set_blocking(long fd, bool blocking) {
    int error = errno;
    long flags = syscall(SYS_fcntl, fd, F_GETFL);
    syscall(SYS_fcntl, fd, F_SETFL, blocking ? flags & ~O_NONBLOCK : flags | O_NONBLOCK);
    errno = error;
}

/// The second attempt does not wait, so it tells whether the first had anything to wait for: a
/// FIFO's reader, or the holder of a lease.
long open_path(struct call* call) {
    long* flags = &call->word[call->flags];
    int error = errno;
    long fd = make(call);
    if (!failed_with(EINTR, fd)) {
        return fd;
    }
    errno = error;
    if (*flags & O_NONBLOCK) {
        return repeat(call);
    }
    enum opening opening = opening_of(directory_of(call), call->word[call->path]);
    if (opening == WAITS_FOR_CARRIER ||
        (opening == WAITS_FOR_PEER && (*flags & O_ACCMODE) == O_RDONLY)) {
        return interrupted();
    }
    *flags |= O_NONBLOCK;
    fd = repeat(call);
    if (failed_with(opening == WAITS_FOR_PEER ? ENXIO : EWOULDBLOCK, fd)) {
        return interrupted();
    }
    if ((int)fd >= 0) {
        set_blocking(fd, true);
    }
    return fd;
}

/// For functions that open their first argument, take no flags, and return `failure`.
static long open_plainly(struct call* call, long failure) {
    for (int error = errno;; errno = error) {
        long result = make(call);
        if ((failure ? (int)result : result) != failure || errno != EINTR ||
            opening_of(AT_FDCWD, call->word[0]) != NEVER_WAITS) {
            return result;
        }
    }
}

long create(struct call* call) { return open_plainly(call, -1); }

long open_stream(struct call* call) { return open_plainly(call, 0); }

long reopen_stream(struct call* call) {
    bool waits = call->word[0] && opening_of(AT_FDCWD, call->word[0]) != NEVER_WAITS;
    return waits ? make(call) : hold_signals(call);
}

// Sockets.

static bool is_blocking(long fd) { return !(syscall(SYS_fcntl, fd, F_GETFL) & O_NONBLOCK); }

/// The first four bytes of a socket's option.
static int option(long fd, int level, int name) {
    int value = 0;
    socklen_t size = sizeof value;
    syscall(SYS_getsockopt, fd, level, name, &value, &size);
    return value;
}

/// A local connection waits only while the listener's queue is full.
static long connect_without_waiting(struct call* call) {
    set_blocking(call->word[0], false);
    long result = repeat(call);
    set_blocking(call->word[0], true);
    return failed_with(EAGAIN, result) ? interrupted() : result;
}

/// False if the handshake is under way. Before it, connect starts it; after it, connect gives its
/// result.
static bool is_settled_tcp(long fd) {
    union {
        int start;
        unsigned char state;
    } info = {option(fd, IPPROTO_TCP, TCP_INFO)};
    return info.state != 0 && info.state != TCP_SYN_SENT;
}

long connect_socket(struct call* call) {
    long fd = call->word[0];
    for (int error = errno;; errno = error) {
        long result = make(call);
        if (!failed_with(EINTR, result)) {
            return result;
        }
        int type = option(fd, SOL_SOCKET, SO_TYPE);
        if (!is_blocking(fd) || type == SOCK_DGRAM || type == SOCK_RAW) {
            continue;
        }
        if (option(fd, SOL_SOCKET, SO_DOMAIN) == AF_UNIX) {
            errno = error;
            return connect_without_waiting(call);
        }
        if (!is_settled_tcp(fd)) {
            return interrupted();
        }
    }
}

/// The second attempt does not wait, so it tells whether the first had a full queue to wait for.
static long send_with(struct call* call, long* flags) {
    int error = errno;
    long sent = make(call);
    if (!failed_with(EINTR, sent)) {
        return sent;
    }
    bool could_wait = !(*flags & MSG_DONTWAIT) && is_blocking(call->word[0]);
    *flags |= MSG_DONTWAIT;
    errno = error;
    sent = repeat(call);
    return could_wait && failed_with(EAGAIN, sent) ? interrupted() : sent;
}

long send_message(struct call* call) { return send_with(call, &call->word[2]); }

long send_data(struct call* call) { return send_with(call, &call->word[3]); }

/// Only the requests of chattr(1) are trapped.
long control(struct call* call) {
    unsigned request = (unsigned)call->word[1];
    return request == FS_IOC_SETFLAGS || request == FS_IOC_FSSETXATTR ? repeat(call) : make(call);
}

// Calls by number.

static bool never_sleeps(long number) {
    return number >= 0 && (size_t)number < 8 * sizeof hints.quick_calls &&
           hints.quick_calls[number / 8] >> number % 8 & 1;
}

/// Whether opening what these arguments of a system call name is known not to sleep.
static bool opens_at_once(long number, long first, long second) {
#ifdef SYS_open
    if (number == SYS_open || number == SYS_creat) {
        return opening_of(AT_FDCWD, first) == NEVER_WAITS;
    }
#endif
    return number == SYS_openat2 && opening_of(first, second) == NEVER_WAITS;
}

long unknown_call(struct call* call) {
    for (int error = errno;; errno = error) {
        long result = make(call);
        if (result != -1 || errno != EINTR ||
            !(never_sleeps(call->number) ||
              opens_at_once(call->number, call->word[0], call->word[1]))) {
            return result;
        }
    }
}
