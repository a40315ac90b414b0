#pragma once

#include "belljar/plan/traps.hpp"

#include <array>
#include <cstdint>
#include <string_view>

// The system calls that the supervisor traps. The filter is generated from this table, and trapped
// calls are decoded by it.
namespace belljar::watch {

enum class Kind : std::uint8_t {
    open,     ///< `flags` holds the O_ flags; plain reads are trapped only on request.
    open_how, ///< `flags` points to a struct open_how.
    create,   ///< creat(2)
    open_handle,
    truncate,
    make_directory,
    make_node,
    make_symlink, ///< Its first argument is the target.
    remove,       ///< `flags` may hold AT_REMOVEDIR.
    remove_directory,
    rename,
    link,
    change_mode,
    change_owner,
    set_seconds,      ///< Times as a struct utimbuf,
    set_microseconds, ///< as two of struct timeval,
    set_nanoseconds,  ///< and as two of struct timespec.
    set_attribute,    ///< Also the way to talk to the supervisor.
    remove_attribute,
    other_metadata, ///< The supervisor judges it, and cannot carry it out.
    bind,           ///< `path` points to a socket address, and the next argument is its length.
    send,           ///< The same; the filter lets a null address through.
    send_message,   ///< `path` points to a struct msghdr.
    listen,
    socket_call, ///< 32-bit x86's one entry for all socket calls.
    change_view, ///< May give a process other mounts or another root.
    undumpable,  ///< prctl(PR_SET_DUMPABLE, 0), which would lock the supervisor out.
    stat,
    statx,
    access,
    read_link,
    execute,
    list,
    signal,
    change_user,
    change_directory,
};

/// The position of an argument that the call does not have.
inline constexpr int no = -1;

struct Call {
    std::string_view name;
    Kind kind;
    std::string_view operation; ///< For reports.
    int directory = no;         ///< With no `path`, this descriptor is itself the file.
    int path = no;
    bool follows = false; ///< Whether a link at the end of the path is followed, flags aside.
    int flags = no;
    int second_directory = no;
    int second_path = no;
    /// For calls that are newer than libseccomp. They have one number on every architecture.
    int number = no;
    plan::Traps only_for = 0; ///< If not 0, it is trapped only in runs that need one of these.

    constexpr Call in(plan::Traps groups) const {
        Call call = *this;
        call.only_for = groups;
        return call;
    }

    /// Whether it goes untrapped with BELLJAR_MARK for a sixth argument, which it does not use. Of
    /// the calls that write, an open must also be exclusive. So a marked call can make or remove an
    /// entry where the kernel allows that, and cannot change a byte of any file. A marked change of
    /// metadata is for a descriptor that is open for writing, which has been judged. And a marked
    /// sendmsg sends away the listener that would have to answer it.
    constexpr bool takes_mark() const {
        return kind == Kind::open || kind == Kind::make_directory || kind == Kind::make_symlink ||
               kind == Kind::remove || kind == Kind::remove_directory || kind == Kind::rename ||
               only_for == plan::lookups || name == "fchmod" || name == "fchown" ||
               name == "utimensat" || name == "sendmsg";
    }
};

/// The newest call that was weighed for the table.
inline constexpr int newest_call = 472;

inline constexpr auto calls = std::to_array<Call>({
    {"open", Kind::open, "write", no, 0, true, 1},
    {"openat", Kind::open, "write", 0, 1, true, 2},
    {"openat2", Kind::open_how, "write", 0, 1, true, 2},
    {"creat", Kind::create, "write", no, 0, true},
    {"open_by_handle_at", Kind::open_handle, "write", 0, no, false, 2},
    {"truncate", Kind::truncate, "truncate", no, 0, true},
    {"truncate64", Kind::truncate, "truncate", no, 0, true},
    {"mkdir", Kind::make_directory, "mkdir", no, 0},
    {"mkdirat", Kind::make_directory, "mkdir", 0, 1},
    {"mknod", Kind::make_node, "mknod", no, 0},
    {"mknodat", Kind::make_node, "mknod", 0, 1},
    {"symlink", Kind::make_symlink, "symlink", no, 1},
    {"symlinkat", Kind::make_symlink, "symlink", 1, 2},
    {"unlink", Kind::remove, "unlink", no, 0},
    {"unlinkat", Kind::remove, "unlink", 0, 1, false, 2},
    {"rmdir", Kind::remove_directory, "rmdir", no, 0},
    {"rename", Kind::rename, "rename", no, 0, false, no, no, 1},
    {"renameat", Kind::rename, "rename", 0, 1, false, no, 2, 3},
    {"renameat2", Kind::rename, "rename", 0, 1, false, 4, 2, 3},
    {"link", Kind::link, "link", no, 0, false, no, no, 1},
    {"linkat", Kind::link, "link", 0, 1, false, 4, 2, 3},
    {"chmod", Kind::change_mode, "chmod", no, 0, true},
    {"fchmod", Kind::change_mode, "chmod", 0},
    {"fchmodat", Kind::change_mode, "chmod", 0, 1, true},
    {"fchmodat2", Kind::change_mode, "chmod", 0, 1, true, 3, no, no, 452},
    {"chown", Kind::change_owner, "chown", no, 0, true},
    {"chown32", Kind::change_owner, "chown", no, 0, true},
    {"lchown", Kind::change_owner, "chown", no, 0},
    {"lchown32", Kind::change_owner, "chown", no, 0},
    {"fchown", Kind::change_owner, "chown", 0},
    {"fchown32", Kind::change_owner, "chown", 0},
    {"fchownat", Kind::change_owner, "chown", 0, 1, true, 4},
    {"utime", Kind::set_seconds, "utimes", no, 0, true},
    {"utimes", Kind::set_microseconds, "utimes", no, 0, true},
    {"futimesat", Kind::set_microseconds, "utimes", 0, 1, true},
    {"utimensat", Kind::set_nanoseconds, "utimes", 0, 1, true, 3},
    {"utimensat_time64", Kind::set_nanoseconds, "utimes", 0, 1, true, 3},
    {"setxattr", Kind::set_attribute, "setxattr", no, 0, true},
    {"lsetxattr", Kind::set_attribute, "setxattr", no, 0},
    {"fsetxattr", Kind::set_attribute, "setxattr", 0},
    {"setxattrat", Kind::other_metadata, "setxattr", 0, 1, true, 2, no, no, 463},
    {"removexattr", Kind::remove_attribute, "removexattr", no, 0, true},
    {"lremovexattr", Kind::remove_attribute, "removexattr", no, 0},
    {"fremovexattr", Kind::remove_attribute, "removexattr", 0},
    {"removexattrat", Kind::other_metadata, "removexattr", 0, 1, true, 2, no, no, 466},
    {"file_setattr", Kind::other_metadata, "setattr", 0, 1, true, 4, no, no, 469},
    {"ioctl", Kind::other_metadata, "setattr", 0}, // Only the requests of chattr(1).
    {"bind", Kind::bind, "bind", no, 1},
    {"connect", Kind::send, "connect", no, 1, true},
    {"sendto", Kind::send, "send", no, 4, true},
    Call{"sendmsg", Kind::send_message, "send", no, 1, true}.in(plan::sockets),
    Call{"sendmmsg", Kind::send_message, "send", no, 1, true}.in(plan::sockets),
    Call{"listen", Kind::listen}.in(plan::sockets),
    {"socketcall", Kind::socket_call, "connect"},
    {"mount", Kind::change_view},
    {"move_mount", Kind::change_view},
    {"umount2", Kind::change_view},
    {"pivot_root", Kind::change_view},
    {"chroot", Kind::change_view},
    {"fchroot", Kind::change_view, "", no, no, false, no, no, no, 472},
    {"setns", Kind::change_view},
    {"prctl", Kind::undumpable},
    Call{"stat", Kind::stat, "", no, 0, true}.in(plan::lookups),
    Call{"stat64", Kind::stat, "", no, 0, true}.in(plan::lookups),
    Call{"lstat", Kind::stat, "", no, 0}.in(plan::lookups),
    Call{"lstat64", Kind::stat, "", no, 0}.in(plan::lookups),
    Call{"newfstatat", Kind::stat, "", 0, 1, true, 3}.in(plan::lookups),
    Call{"fstatat64", Kind::stat, "", 0, 1, true, 3}.in(plan::lookups),
    Call{"statx", Kind::statx, "", 0, 1, true, 2}.in(plan::lookups),
    Call{"access", Kind::access, "", no, 0, true}.in(plan::lookups),
    Call{"faccessat", Kind::access, "", 0, 1, true}.in(plan::lookups),
    Call{"faccessat2", Kind::access, "", 0, 1, true, 3}.in(plan::lookups),
    Call{"readlink", Kind::read_link, "", no, 0}.in(plan::lookups),
    Call{"readlinkat", Kind::read_link, "", 0, 1}.in(plan::lookups),
    Call{"execve", Kind::execute, "", no, 0, true}.in(plan::lookups),
    Call{"execveat", Kind::execute, "", 0, 1, true, 4}.in(plan::lookups),
    Call{"getdents64", Kind::list, "", 0}.in(plan::lookups),
    Call{"chdir", Kind::change_directory, "", no, 0, true}.in(plan::lookups | plan::moves),
    Call{"kill", Kind::signal}.in(plan::signals),
    Call{"tkill", Kind::signal}.in(plan::signals),
    Call{"tgkill", Kind::signal}.in(plan::signals),
    Call{"rt_sigqueueinfo", Kind::signal}.in(plan::signals),
    Call{"rt_tgsigqueueinfo", Kind::signal}.in(plan::signals),
    Call{"pidfd_send_signal", Kind::signal, "", 0}.in(plan::signals),
    Call{"fchdir", Kind::change_directory, "", 0}.in(plan::moves),
    Call{"setuid", Kind::change_user}.in(plan::identity),
    Call{"setgid", Kind::change_user}.in(plan::identity),
    Call{"setreuid", Kind::change_user}.in(plan::identity),
    Call{"setregid", Kind::change_user}.in(plan::identity),
    Call{"setresuid", Kind::change_user}.in(plan::identity),
    Call{"setresgid", Kind::change_user}.in(plan::identity),
    Call{"setfsuid", Kind::change_user}.in(plan::identity),
    Call{"setfsgid", Kind::change_user}.in(plan::identity),
});

} // namespace belljar::watch
