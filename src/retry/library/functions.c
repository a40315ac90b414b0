// The functions of libc that the library stands in for, each with the way that its call is made.
#include "call.h"
#include "interpose.h"
#include "paths.h"

#include <errno.h>
#include <stddef.h>
#include <sys/syscall.h>

/// `positions` holds a call's `directory`, `path` and `flags`, a byte for each.
__attribute__((noinline)) static long forward(const long* word, strategy* how, void** cache,
                                              const char* name, unsigned positions) {
    struct call call = {(long (*)(long, ...))next_definition(cache, name),
                        {word[0], word[1], word[2], word[3], word[4], word[5]},
                        (signed char)positions,
                        (signed char)(positions >> 8),
                        (signed char)(positions >> 16)};
    if (!call.next) {
        errno = ENOSYS;
        return -1;
    }
    // Only sendto has a sixth argument. For the others the register may hold an old mark.
    call.word[5] = how == send_to_path ? call.word[5] : 0;
    return how(&call);
}

/// Defines `name`, which makes its call through `how`. The label keeps it apart from the prototype.
#define AT(how, name, directory, path, flags)                                                      \
    INTERPOSED long wrap_##name(long a, long b, long c, long d, long e, long f) __asm__(#name);    \
    long wrap_##name(long a, long b, long c, long d, long e, long f) {                             \
        static void* cache;                                                                        \
        return forward((long[]){a, b, c, d, e, f}, how, &cache, #name,                             \
                       ((directory)&255U) | (path) << 8 | ((flags)&255U) << 16);                   \
    }
/// For a function whose first argument is its path, if it has one.
#define WRAP(how, name) AT(how, name, NONE, 0, NONE)
/// The same for one that follows no link at the end of it.
#define NO_FOLLOW(name) AT(look, name, NONE, 0, ENTRY)

// clang-format off
AT(open_file, open, NONE, 0, 1) AT(open_file, open64, NONE, 0, 1)
AT(open_file, __open_2, NONE, 0, 1) AT(open_file, __open64_2, NONE, 0, 1)
AT(open_file, openat, 0, 1, 2) AT(open_file, openat64, 0, 1, 2)
AT(open_file, __openat_2, 0, 1, 2) AT(open_file, __openat64_2, 0, 1, 2)
WRAP(create, creat) WRAP(create, creat64) WRAP(create, truncate) WRAP(create, truncate64)
WRAP(look_stream, fopen) WRAP(look_stream, fopen64) WRAP(open_stream, setmntent)
WRAP(reopen_stream, freopen) WRAP(reopen_stream, freopen64)

WRAP(change_entry, mkdir) AT(change_entry, mkdirat, 0, 1, NONE)
AT(change_entry, symlink, NONE, 1, NONE) AT(change_entry, symlinkat, 1, 2, NONE)
WRAP(change_entry, unlink) AT(remove_entry, unlinkat, 0, 1, NONE)
WRAP(remove_entry, rmdir) WRAP(remove_entry, remove)
WRAP(move_entry, rename) AT(move_entry, renameat, 0, 1, NONE) AT(move_entry, renameat2, 0, 1, NONE)
WRAP(repeat, mkfifo) WRAP(repeat, mkfifoat) WRAP(repeat, mknod) WRAP(repeat, mknodat)
WRAP(repeat, link) WRAP(repeat, linkat)
// To change a mode without following a link, libc opens the file for itself.
WRAP(repeat, chmod) NO_FOLLOW(lchmod) AT(look, fchmodat, 0, 1, 3)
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

WRAP(look_at_stat, stat) WRAP(look_at_stat, stat64)
AT(look_at_stat, lstat, NONE, 0, ENTRY) AT(look_at_stat, lstat64, NONE, 0, ENTRY)
AT(look_at_stat, fstatat, 0, 1, 3) AT(look_at_stat, fstatat64, 0, 1, 3) AT(look_at_statx, statx, 0, 1, 2)
AT(look_at_descriptor, fstat, 0, 0, NONE) AT(look_at_descriptor, fstat64, 0, 0, NONE)
// What programs that were built for glibc before 2.33 call instead.
AT(look_at_descriptor, __fxstat, 1, 0, NONE) AT(look_at_descriptor, __fxstat64, 1, 0, NONE)
AT(look_at_stat, __xstat, NONE, 1, NONE) AT(look_at_stat, __xstat64, NONE, 1, NONE)
AT(look_at_stat, __lxstat, NONE, 1, ENTRY) AT(look_at_stat, __lxstat64, NONE, 1, ENTRY)
AT(look_at_stat, __fxstatat, 1, 2, 4) AT(look_at_stat, __fxstatat64, 1, 2, 4)
WRAP(look, access) AT(look, faccessat, 0, 1, 3) WRAP(look, eaccess) WRAP(look, euidaccess)
AT(read_link, readlink, NONE, 0, ENTRY) AT(read_link, __readlink_chk, NONE, 0, ENTRY)
AT(read_link, readlinkat, 0, 1, ENTRY)
WRAP(look, getxattr) NO_FOLLOW(lgetxattr) WRAP(look, listxattr) NO_FOLLOW(llistxattr)
WRAP(look, statfs) WRAP(look, statfs64) WRAP(look, statvfs) WRAP(look, statvfs64) WRAP(look, pathconf)
AT(watch_path, inotify_add_watch, NONE, 1, NONE)
WRAP(look, chdir) WRAP(repeat, fchdir) AT(look, posix_spawn_file_actions_addchdir_np, NONE, 1, NONE)
WRAP(resolve_path, realpath) WRAP(resolve_path, __realpath_chk) WRAP(resolve_path, canonicalize_file_name)
WRAP(name_working_directory, getcwd) WRAP(name_working_directory, __getcwd_chk)
WRAP(open_directory, opendir) WRAP(adopt_directory, fdopendir)
WRAP(scan_directory, scandir) WRAP(scan_directory, scandir64)
WRAP(repeat, getdents64) WRAP(list_directory, readdir) WRAP(list_directory, readdir64)

WRAP(repeat, bind) WRAP(repeat, listen) WRAP(connect_path, connect)
WRAP(send_to_path, sendto) WRAP(send_data, sendmmsg) WRAP(send_message_to_path, sendmsg)

WRAP(hold_signals, mkstemp) WRAP(hold_signals, mkstemp64) WRAP(hold_signals, mkstemps)
WRAP(hold_signals, mkstemps64) WRAP(hold_signals, mkostemp) WRAP(hold_signals, mkostemp64)
WRAP(hold_signals, mkostemps) WRAP(hold_signals, mkostemps64) WRAP(hold_signals, mkdtemp)
WRAP(hold_signals, tmpfile) WRAP(hold_signals, tmpfile64) WRAP(hold_signals, sem_open)
WRAP(hold_signals, openpty)

/// Programs make the calls that libc has no function for through this one.
INTERPOSED long wrap_syscall(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");
// clang-format on

long wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
    struct call call = {NULL, {a, b, c, d, e, f}, 0, 1, 2, number};
    switch (number) {
    case SYS_openat: return open_file(&call);
    case SYS_statx: return look_at_statx(&call);
    case SYS_faccessat: call.flags = NONE; return look(&call);
    default: return unknown_call(&call);
    }
}

/// The library calls it before each exec, so finding it now spares every forked child that work.
__attribute__((constructor)) static void find_syscall_early(void) { next_syscall(); }
