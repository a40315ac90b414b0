#include "belljar/watch/trap.hpp"

#include "belljar/watch/filter.hpp"

#include <linux/audit.h>
#include <linux/net.h>
#include <linux/openat2.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>

namespace belljar::watch {
namespace {

using Arguments = std::array<std::uint64_t, 6>;

constexpr std::uint64_t empty_path = 1U << 26; // O_EMPTYPATH is newer than most headers.

const Call* find_call(const seccomp_data& data) {
    const auto numbers = call_numbers();
    const auto key = std::pair(data.arch, data.nr);
    const auto found = std::partition_point(numbers.begin(), numbers.end(), [&](const auto& each) {
        return std::pair(each.architecture, each.number) < key;
    });
    const bool known =
        found != numbers.end() && std::pair(found->architecture, found->number) == key;
    return known ? &calls.at(found->index) : nullptr;
}

const Call& call_named(std::string_view name) {
    return *std::find_if(calls.begin(), calls.end(),
                         [&](const Call& call) { return call.name == name; });
}

bool opens_to_read(std::uint64_t flags) { return (flags & (O_ACCMODE | O_CREAT | O_TRUNC)) == 0; }

/// A call on an entry follows no link at the end of its path, even before a slash.
void cut_slashes(Name& name) {
    for (; name.path.size() > 1 && name.path.ends_with('/'); name.path.pop_back()) {
        name.slash = true;
    }
}

/// The kernel creates no file whose name ends in a slash, and fails as for the directory above it.
void aim_at_parent(Trap& trap) {
    cut_slashes(trap.first);
    std::string& path = trap.first.path;
    path.replace(path.rfind('/') + 1, std::string::npos, ".");
    trap.flags = O_WRONLY;
}

class Decoder {
public:
    Decoder(const Inspector& inspector, pid_t pid, bool wide, unsigned message)
        : inspector_(inspector), pid_(pid), message_(message) {
        trap_.wide = wide;
    }

    Read<Trap> decode(const Call& call, const Arguments& arguments) {
        trap_.call = &call;
        trap_.arguments = arguments;
        trap_.flags = call.flags == no ? 0 : arguments.at(call.flags);
        switch (call.kind) {
        case Kind::open: return open(trap_.flags, trap_.value(1), false);
        case Kind::create: return open(O_WRONLY | O_CREAT | O_TRUNC, trap_.value(), false);
        case Kind::open_how:
            return read<open_how>(trap_.flags).and_then([&](const open_how& how) {
                return open(how.flags, how.mode, (how.resolve & RESOLVE_IN_ROOT) != 0);
            });
        case Kind::open_handle: trap_.action = Action::open; break;
        case Kind::truncate: return named(Action::truncate, true);
        case Kind::make_directory:
        case Kind::make_node:
        case Kind::make_symlink: return named(Action::make, false);
        case Kind::remove_directory: trap_.flags = AT_REMOVEDIR; [[fallthrough]];
        case Kind::remove: return named(Action::remove, false);
        case Kind::rename: return named(Action::rename, false);
        case Kind::link: return named(Action::link, (trap_.flags & AT_SYMLINK_FOLLOW) != 0);
        case Kind::change_mode:
        case Kind::change_owner:
        case Kind::set_seconds:
        case Kind::set_microseconds:
        case Kind::set_nanoseconds:
        case Kind::remove_attribute:
        case Kind::other_metadata:
        case Kind::set_attribute:
            return named(Action::metadata,
                         call.follows && (trap_.flags & AT_SYMLINK_NOFOLLOW) == 0);
        case Kind::bind:
        case Kind::send: return addressed(arguments.at(call.path), arguments.at(call.path + 1));
        case Kind::send_message: return message(arguments.at(call.path));
        case Kind::socket_call: return socket_call(arguments[0], arguments[1]);
        case Kind::stat:
        case Kind::statx:
        case Kind::access:
        case Kind::read_link:
        case Kind::execute:
        case Kind::list:
        case Kind::change_directory:
            return named(Action::look, call.follows && (trap_.flags & AT_SYMLINK_NOFOLLOW) == 0);
        case Kind::listen: trap_.socket = static_cast<int>(arguments[0]); break;
        case Kind::change_view:
        case Kind::undumpable:
        case Kind::signal:
        case Kind::change_user: break;
        }
        return trap_;
    }

private:
    template <class T> Read<T> read(std::uint64_t address) const {
        return inspector_.read<T>(pid_, address);
    }

    bool takes_null_path() const {
        const Kind kind = trap_.call->kind;
        return kind == Kind::set_microseconds || kind == Kind::set_nanoseconds ||
               kind == Kind::other_metadata;
    }

    /// Whether a call with no text for a path is for a descriptor.
    bool is_for_descriptor(Action action) const {
        const int path = trap_.call->path;
        if (path == no || trap_.arguments.at(path) == 0) {
            return true;
        }
        return action == Action::open ? trap_.has_flags(empty_path)
                                      : (action == Action::metadata || action == Action::link) &&
                                            trap_.has_flags(AT_EMPTY_PATH);
    }

    Read<Name> name(int directory, int path, bool follows) const {
        Name result{directory == no ? AT_FDCWD : static_cast<int>(trap_.arguments.at(directory)),
                    "", follows};
        if (path == no || (trap_.arguments.at(path) == 0 && takes_null_path())) {
            return result.directory == AT_FDCWD
                       ? Read<Name>(tl::unexpected<int>(path == no ? EBADF : EFAULT))
                       : result;
        }
        return inspector_.read_string(pid_, trap_.arguments.at(path)).map([&](std::string text) {
            result.path = std::move(text);
            return std::move(result);
        });
    }

    Read<Trap> named(Action action, bool follows) {
        const Call& call = *trap_.call;
        auto first = name(call.directory, call.path, follows);
        auto second =
            call.second_path == no ? Name{} : name(call.second_directory, call.second_path, false);
        if (!first || !second) {
            return tl::unexpected<int>(first ? second.error() : first.error());
        }
        if (!first->path.empty() || is_for_descriptor(action)) {
            trap_.action = action;
        } else if (action != Action::look && action != Action::read) {
            return tl::unexpected<int>(ENOENT);
        }
        trap_.first = std::move(*first);
        trap_.second = std::move(*second);
        if (action == Action::make || action == Action::remove || action == Action::rename) {
            cut_slashes(trap_.first);
        }
        cut_slashes(trap_.second);
        return std::move(trap_);
    }

    Read<Trap> open(std::uint64_t flags, std::uint64_t mode, bool rooted) {
        const Action access = opens_to_read(flags) ? Action::read : Action::open;
        const Action action = (flags & O_PATH) != 0 ? Action::look : access;
        trap_.flags = flags;
        trap_.mode = mode & ALLPERMS;
        const bool exclusive = (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
        auto trap = named(action, !exclusive && (flags & O_NOFOLLOW) == 0);
        if (trap) {
            trap->first.rooted = rooted;
            if (action == Action::open && trap->has_flags(O_CREAT) &&
                trap->first.path.ends_with('/')) {
                aim_at_parent(*trap);
            }
        }
        return trap;
    }

    Read<Trap> addressed(std::uint64_t address, std::uint64_t length) {
        constexpr std::size_t path_at = offsetof(sockaddr_un, sun_path);
        trap_.socket = static_cast<int>(trap_.arguments[0]);
        const std::size_t size =
            std::min<std::size_t>(static_cast<socklen_t>(length), sizeof(sockaddr_un));
        if (address == 0 || size <= path_at) {
            return trap_;
        }
        return inspector_.read(pid_, address, size).map([&](std::string bytes) {
            const bool binds = trap_.call->kind == Kind::bind;
            sa_family_t family = 0;
            std::memcpy(&family, bytes.data(), sizeof family);
            if (family == AF_UNIX && bytes[path_at] != '\0') {
                trap_.first = {AT_FDCWD, bytes.c_str() + path_at, !binds};
            }
            if (!binds) {
                trap_.action = Action::send;
            } else if (!trap_.first.path.empty()) {
                trap_.action = Action::make;
            }
            trap_.address = std::move(bytes);
            return std::move(trap_);
        });
    }

    /// A struct msghdr starts with the address and its length. A struct mmsghdr is eight words.
    Read<Trap> message(std::uint64_t headers) {
        if (trap_.call->name == "sendmmsg") {
            trap_.messages = std::min<unsigned>(trap_.arguments[2], UIO_MAXIOV);
        }
        const auto use = [&](const auto& words) { return addressed(words[0], words[1]); };
        const std::uint64_t header = headers + std::uint64_t{message_} * (trap_.wide ? 64 : 32);
        return trap_.wide ? read<std::array<std::uint64_t, 2>>(header).and_then(use)
                          : read<std::array<std::uint32_t, 2>>(header).and_then(use);
    }

    Read<Trap> socket_call(std::uint64_t which, std::uint64_t address) {
        static const std::map<std::uint64_t, const char*> names{
            {SYS_BIND, "bind"},       {SYS_CONNECT, "connect"},   {SYS_SENDTO, "sendto"},
            {SYS_SENDMSG, "sendmsg"}, {SYS_SENDMMSG, "sendmmsg"}, {SYS_LISTEN, "listen"}};
        if (!names.contains(which)) {
            return trap_;
        }
        return read<std::array<std::uint32_t, 6>>(address).and_then([&](const auto& words) {
            Arguments arguments{};
            std::copy(words.begin(), words.end(), arguments.begin());
            return decode(call_named(names.at(which)), arguments);
        });
    }

    const Inspector& inspector_;
    pid_t pid_;
    unsigned message_;
    Trap trap_;
};

} // namespace

bool only_looks(const seccomp_notif& notification) {
    const Call* call = find_call(notification.data);
    if (call != nullptr && call->kind == Kind::open) {
        return opens_to_read(notification.data.args[call->flags]);
    }
    constexpr std::array looks{Kind::stat,    Kind::statx, Kind::access,          Kind::read_link,
                               Kind::execute, Kind::list,  Kind::change_directory};
    return call != nullptr && std::ranges::count(looks, call->kind) > 0;
}

Read<Trap> decode(const seccomp_notif& notification, const Inspector& inspector, unsigned message) {
    const Call* call = find_call(notification.data);
    if (call == nullptr) {
        return tl::unexpected<int>(ENOSYS);
    }
    const bool wide = (notification.data.arch & __AUDIT_ARCH_64BIT) != 0;
    Arguments arguments{};
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        const std::uint64_t argument = notification.data.args[i];
        arguments.at(i) = wide ? argument : static_cast<std::uint32_t>(argument);
    }
    return Decoder(inspector, static_cast<pid_t>(notification.pid), wide, message)
        .decode(*call, arguments);
}

} // namespace belljar::watch
