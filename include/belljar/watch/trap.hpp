#pragma once

#include "belljar/sys/result.hpp"
#include "belljar/watch/calls.hpp"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/types.h>

#include <optional>

namespace belljar::watch {

/// A file as a system call names it.
struct Name {
    int directory = AT_FDCWD;
    std::string path; ///< Empty: `directory` is itself the file.
    bool follows = false;
    bool rooted = false; ///< `directory` stands for the root (RESOLVE_IN_ROOT).
};

enum class Action {
    none, ///< The call writes no file.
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
    std::uint64_t flags = 0; ///< O_ flags for `open`, RENAME_ flags for `rename`.
    Name first;
    Name second;            ///< The new name, for `rename` and `link`.
    std::uint16_t port = 0; ///< To which an IP socket is being bound.
};

/// The error is an errno: EFAULT or ENAMETOOLONG as the call itself would give, ESRCH if the
/// process has gone, or EPERM if its memory is closed to the supervisor.
template <class T> using Read = tl::expected<T, int>;

Read<Trap> decode(const seccomp_notif& notification);

Read<std::string> read_bytes(pid_t pid, std::uint64_t address, std::size_t size);
Read<std::string> read_string(pid_t pid, std::uint64_t address);

} // namespace belljar::watch
