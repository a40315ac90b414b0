// Keeps the supervisor from showing as EINTR.
//
// A trapped call sleeps until the supervisor takes it, and a signal whose handler lacks SA_RESTART
// ends that sleep with EINTR, even in a call such as mkdir(2) that never gives it otherwise. The
// call has then done nothing, so it is made again, as if the signal had come just before it. Where
// the call itself could have been sleeping, EINTR is kept.
//
// Enforcement does not depend on any of this: each attempt is trapped like the first.
#include "interpose.h"
#include "shared.h"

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

/// A call that the program made. Every function here takes at most six integers or pointers, and
/// each of those travels in a word of its own, so six words can be passed on to any of them.
struct call {
    long (*next)(long, ...);
    long word[6];
};

static long make(const struct call* call) {
    const long* word = call->word;
    return call->next(word[0], word[1], word[2], word[3], word[4], word[5]);
}

static bool failed_with(int error, long result) { return (int)result == -1 && errno == error; }

static long interrupted(void) {
    errno = EINTR;
    return -1;
}

/// For calls that never sleep.
static long repeat(struct call* call) {
    int error = errno;
    long result = 0;
    while (failed_with(EINTR, result = make(call))) {
        errno = error;
    }
    return result;
}

/// For functions that never sleep, and cannot be called twice: mkstemp has filled in its template,
/// and freopen has closed its stream. Signals wait until they return.
static long hold_signals(struct call* call) {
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

static long do_nothing(long first, ...) { return first; }

/// For changes to the mode, owner or times of the descriptor in the first argument. The supervisor
/// has judged one that is open for writing, so the filter lets the call through if it bears a mark.
/// libc leaves the mark's register alone; where something does not, the call is merely trapped.
static long change_descriptor(struct call* call) {
    int error = errno;
    long mode = syscall(SYS_fcntl, call->word[0], F_GETFL) & O_ACCMODE;
    errno = error;
    call->word[5] = mode == O_WRONLY || mode == O_RDWR ? RETRY_UNWATCHED : 0;
    long result = repeat(call);
    // Take the mark out of the register, where a later call would bear it by accident.
    long (*volatile clear)(long, ...) = do_nothing;
    return clear(result, 0L, 0L, 0L, 0L, 0L);
}

/// A change of user makes a process undumpable, and a supervisor without CAP_SYS_PTRACE, as in
/// Docker, could then not examine its calls.
static long change_user(struct call* call) {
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
static long read_directory(struct call* call) {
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
static long open_with(struct call* call, long directory, long path, long* flags) {
    int error = errno;
    long fd = make(call);
    if (!failed_with(EINTR, fd)) {
        return fd;
    }
    errno = error;
    if (*flags & O_NONBLOCK) {
        return repeat(call);
    }
    enum opening opening = opening_of(directory, path);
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

static long open_path(struct call* call) {
    return open_with(call, AT_FDCWD, call->word[0], &call->word[1]);
}

static long open_at(struct call* call) {
    return open_with(call, call->word[0], call->word[1], &call->word[2]);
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

static long create(struct call* call) { return open_plainly(call, -1); }

static long open_stream(struct call* call) { return open_plainly(call, 0); }

static long reopen_stream(struct call* call) {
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

static long connect_socket(struct call* call) {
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

static long send_message(struct call* call) { return send_with(call, &call->word[2]); }

static long send_data(struct call* call) { return send_with(call, &call->word[3]); }

/// Only the requests of chattr(1) are trapped.
static long control(struct call* call) {
    unsigned request = (unsigned)call->word[1];
    return request == FS_IOC_SETFLAGS || request == FS_IOC_FSSETXATTR ? repeat(call) : make(call);
}

// The functions.

typedef long strategy(struct call* call);

static long forward(strategy* how, void** cache, const char* name, struct call* call) {
    call->next = (long (*)(long, ...))next_definition(cache, name);
    if (!call->next) {
        errno = ENOSYS;
        return -1;
    }
    return how(call);
}

/// Defines `name`, which makes its call through `how`. The label keeps it apart from the prototype.
#define WRAP(how, name)                                                                            \
    INTERPOSED long wrap_##name(long a, long b, long c, long d, long e, long f) __asm__(#name);    \
    long wrap_##name(long a, long b, long c, long d, long e, long f) {                             \
        static void* cache;                                                                        \
        return forward(how, &cache, #name, &(struct call){NULL, {a, b, c, d, e, f}});              \
    }

// clang-format off
WRAP(open_path, open) WRAP(open_path, open64) WRAP(open_path, __open_2) WRAP(open_path, __open64_2)
WRAP(open_at, openat) WRAP(open_at, openat64) WRAP(open_at, __openat_2) WRAP(open_at, __openat64_2)
WRAP(create, creat) WRAP(create, creat64) WRAP(create, truncate) WRAP(create, truncate64)
WRAP(open_stream, fopen) WRAP(open_stream, fopen64) WRAP(open_stream, setmntent)
WRAP(open_stream, opendir) WRAP(reopen_stream, freopen) WRAP(reopen_stream, freopen64)

WRAP(repeat, mkdir) WRAP(repeat, mkdirat) WRAP(repeat, mkfifo) WRAP(repeat, mkfifoat)
WRAP(repeat, mknod) WRAP(repeat, mknodat)
WRAP(repeat, symlink) WRAP(repeat, symlinkat) WRAP(repeat, link) WRAP(repeat, linkat)
WRAP(repeat, unlink) WRAP(repeat, unlinkat) WRAP(repeat, rmdir) WRAP(repeat, remove)
WRAP(repeat, rename) WRAP(repeat, renameat) WRAP(repeat, renameat2)
WRAP(repeat, chmod) WRAP(repeat, lchmod) WRAP(repeat, fchmodat)
WRAP(repeat, chown) WRAP(repeat, lchown) WRAP(repeat, fchownat)
WRAP(repeat, utime) WRAP(repeat, utimes) WRAP(repeat, lutimes) WRAP(repeat, futimes)
WRAP(repeat, futimesat) WRAP(repeat, utimensat)
WRAP(change_descriptor, fchmod) WRAP(change_descriptor, fchown) WRAP(change_descriptor, futimens)
WRAP(repeat, setxattr) WRAP(repeat, lsetxattr) WRAP(repeat, fsetxattr)
WRAP(repeat, removexattr) WRAP(repeat, lremovexattr) WRAP(repeat, fremovexattr)
WRAP(repeat, shm_open) WRAP(repeat, shm_unlink) WRAP(repeat, sem_unlink) WRAP(repeat, posix_openpt)
WRAP(repeat, mount) WRAP(repeat, move_mount) WRAP(repeat, umount) WRAP(repeat, umount2)
WRAP(repeat, pivot_root) WRAP(repeat, chroot) WRAP(repeat, setns) WRAP(repeat, prctl)
WRAP(repeat, open_by_handle_at) WRAP(control, ioctl)
WRAP(repeat, kill) WRAP(repeat, killpg) WRAP(repeat, tgkill) WRAP(repeat, sigqueue)
WRAP(repeat, pidfd_send_signal) WRAP(repeat, raise)
WRAP(change_user, setuid) WRAP(change_user, seteuid) WRAP(change_user, setreuid)
WRAP(change_user, setresuid) WRAP(change_user, setfsuid)
WRAP(change_user, setgid) WRAP(change_user, setegid) WRAP(change_user, setregid)
WRAP(change_user, setresgid) WRAP(change_user, setfsgid)

WRAP(repeat, stat) WRAP(repeat, stat64) WRAP(repeat, lstat) WRAP(repeat, lstat64)
WRAP(repeat, fstatat) WRAP(repeat, fstatat64) WRAP(repeat, statx) WRAP(open_stream, realpath)
WRAP(repeat, access) WRAP(repeat, faccessat) WRAP(repeat, eaccess) WRAP(repeat, euidaccess)
WRAP(repeat, readlink) WRAP(repeat, readlinkat) WRAP(repeat, chdir) WRAP(repeat, fchdir)
WRAP(repeat, getdents64) WRAP(read_directory, readdir) WRAP(read_directory, readdir64)

WRAP(repeat, bind) WRAP(repeat, listen) WRAP(connect_socket, connect)
WRAP(send_data, sendto) WRAP(send_data, sendmmsg) WRAP(send_message, sendmsg)

WRAP(hold_signals, mkstemp) WRAP(hold_signals, mkstemp64) WRAP(hold_signals, mkstemps)
WRAP(hold_signals, mkstemps64) WRAP(hold_signals, mkostemp) WRAP(hold_signals, mkostemp64)
WRAP(hold_signals, mkostemps) WRAP(hold_signals, mkostemps64) WRAP(hold_signals, mkdtemp)
WRAP(hold_signals, tmpfile) WRAP(hold_signals, tmpfile64) WRAP(hold_signals, sem_open)
WRAP(hold_signals, openpty)
    // clang-format on

    /// Whether the supervisor traps this call, which cannot sleep.
    static bool never_sleeps(long number) {
    // Newer than some distributions' headers, and the same on every architecture.
    enum { FCHMODAT2 = 452, SETXATTRAT = 463, REMOVEXATTRAT = 466, FILE_SETATTR = 469 };
    // clang-format off
    switch (number) {
#ifdef SYS_mkdir
    case SYS_mkdir: case SYS_mknod: case SYS_symlink: case SYS_link: case SYS_unlink:
    case SYS_rmdir: case SYS_rename: case SYS_chmod: case SYS_chown: case SYS_lchown:
    case SYS_utimes: case SYS_futimesat:
#endif
#ifdef SYS_renameat
    case SYS_renameat:
#endif
    case SYS_mkdirat: case SYS_mknodat: case SYS_symlinkat: case SYS_linkat: case SYS_unlinkat:
    case SYS_renameat2: case SYS_truncate: case SYS_fchmod: case SYS_fchmodat: case FCHMODAT2:
    case SYS_fchown: case SYS_fchownat: case SYS_utimensat: case FILE_SETATTR:
    case SYS_setxattr: case SYS_lsetxattr: case SYS_fsetxattr: case SETXATTRAT:
    case SYS_removexattr: case SYS_lremovexattr: case SYS_fremovexattr: case REMOVEXATTRAT:
    case SYS_bind: case SYS_mount: case SYS_move_mount: case SYS_umount2: case SYS_pivot_root:
    case SYS_chroot: case SYS_setns: case SYS_prctl:
    case SYS_statx: case SYS_faccessat: case SYS_readlinkat: case SYS_getdents64:
    case SYS_kill: case SYS_tkill: case SYS_tgkill: case SYS_pidfd_send_signal:
        return true;
    default:
        return false;
    }
    // clang-format on
}

/// Whether opening what these arguments of a system call name is known not to sleep.
static bool opens_at_once(long number, long first, long second) {
#ifdef SYS_open
    if (number == SYS_open || number == SYS_creat) {
        return opening_of(AT_FDCWD, first) == NEVER_WAITS;
    }
#endif
    return (number == SYS_openat || number == SYS_openat2) &&
           opening_of(first, second) == NEVER_WAITS;
}

static __typeof__(&syscall) next_syscall(void) { return NEXT(syscall); }

/// The library calls it before each exec, so finding it now spares every forked child that work.
__attribute__((constructor)) static void find_syscall_early(void) { next_syscall(); }

/// Programs make the calls that libc has no function for through this one.
INTERPOSED long wrap_syscall(long number, long a, long b, long c, long d, long e,
                             long f) __asm__("syscall");
long wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
    for (int error = errno;; errno = error) {
        long result = next_syscall()(number, a, b, c, d, e, f);
        if (result != -1 || errno != EINTR ||
            !(never_sleeps(number) || opens_at_once(number, a, b))) {
            return result;
        }
    }
}
