#pragma once

#include "belljar/watch/calls.hpp"
#include "belljar/watch/inspector.hpp"

#include <fcntl.h>
#include <linux/seccomp.h>

namespace belljar::watch {

/// A file as a system call names it.
struct Name {
    int directory = AT_FDCWD;
    std::string path; ///< Empty: `directory` is itself the file.
    bool follows = false;
    bool rooted = false; ///< `directory` stands for the root (RESOLVE_IN_ROOT).
    bool slash = false;  ///< It names an entry to make or remove, and a slash followed `path`.
};

enum class Action {
    none, ///< The call names no file and no address.
    look, ///< At a file's name or status.
    read,
    open,
    truncate,
    make,
    remove,
    rename,
    link,
    metadata,
    send,
};

/// What a trapped call would do.
struct Trap {
    const Call* call = nullptr;
    Action action = Action::none;
    std::uint64_t flags = 0; ///< O_ flags for `open`, RENAME_ flags for `rename`, else AT_ flags.
    Name first;
    Name second;         ///< The new name, for `rename` and `link`.
    std::string address; ///< The struct sockaddr that a socket call was given, if any.
    int socket = -1;
    unsigned messages = 1; ///< How many a sendmmsg has; this stands for one of them.

    std::array<std::uint64_t, 6> arguments{};
    bool wide = true; ///< The caller has 64-bit words.
    mode_t mode = 0;  ///< For an open.

    /// One of the arguments that follow the file's name.
    std::uint64_t value(int index = 0) const {
        return arguments.at(std::max(call->directory, call->path) + 1 + index);
    }
    /// It can cut a file short without opening it for writing.
    bool only_truncates() const {
        const std::uint64_t access = flags & O_ACCMODE;
        const bool opens = call->kind == Kind::open || call->kind == Kind::open_how ||
                           call->kind == Kind::open_handle;
        return call->kind == Kind::truncate || (opens && has_flags(O_TRUNC) && !has_flags(O_PATH) &&
                                                access != O_WRONLY && access != O_RDWR);
    }
    bool has_flags(std::uint64_t wanted) const { return (flags & wanted) == wanted; }
};

Read<Trap> decode(const seccomp_notif& notification, const Inspector& inspector,
                  unsigned message = 0);

/// Whether the call changes nothing, as far as its registers tell.
bool only_looks(const seccomp_notif& notification);

} // namespace belljar::watch
