#include "belljar/watch/trap.hpp"

#include "belljar/watch/filter.hpp"

#include <linux/audit.h>
#include <linux/net.h>
#include <linux/openat2.h>
#include <netinet/in.h>
#include <sys/uio.h>
#include <sys/un.h>

#include <algorithm>
#include <climits>
#include <cstring>

namespace belljar::watch {
namespace {

using Arguments = std::array<std::uint64_t, 6>;

ssize_t copy_from(pid_t pid, std::uint64_t address, void* buffer, std::size_t size) {
    const iovec here{buffer, size};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's.
    const iovec there{reinterpret_cast<void*>(address), size};
    return ::process_vm_readv(pid, &here, 1, &there, 1, 0);
}

template <class T> Read<T> read_object(pid_t pid, std::uint64_t address) {
    return read_bytes(pid, address, sizeof(T)).map([](const std::string& bytes) {
        T object{};
        std::memcpy(&object, bytes.data(), sizeof object);
        return object;
    });
}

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

class Decoder {
public:
    Decoder(pid_t pid, bool wide) : pid_(pid), wide_(wide) {}

    Read<Trap> decode(const Call& call, const Arguments& arguments) {
        trap_.call = &call;
        arguments_ = arguments;
        trap_.flags = call.flags == no ? 0 : arguments.at(call.flags);
        switch (call.kind) {
        case Kind::open: return open(trap_.flags, false);
        case Kind::create: return open(O_WRONLY | O_CREAT | O_TRUNC, false);
        case Kind::open_how:
            return read_object<open_how>(pid_, trap_.flags).and_then([&](const open_how& how) {
                return open(how.flags, (how.resolve & RESOLVE_IN_ROOT) != 0);
            });
        case Kind::truncate: return named(Action::truncate, true);
        case Kind::make: return named(Action::make, false);
        case Kind::remove: return named(Action::remove, false);
        case Kind::rename: return named(Action::rename, false);
        case Kind::link: return named(Action::link, (trap_.flags & AT_SYMLINK_FOLLOW) != 0);
        case Kind::metadata:
        case Kind::set_attribute:
            return named(Action::metadata,
                         call.follows && (trap_.flags & AT_SYMLINK_NOFOLLOW) == 0);
        case Kind::bind:
        case Kind::send: return addressed(arguments.at(call.path), arguments.at(call.path + 1));
        case Kind::send_message: return message(arguments.at(call.path));
        case Kind::socket_call: return socket_call(arguments[0], arguments[1]);
        case Kind::change_view:
        case Kind::hide: break;
        }
        return trap_;
    }

private:
    Read<Name> name(int directory, int path, bool follows) const {
        Name result{directory == no ? AT_FDCWD : static_cast<int>(arguments_.at(directory)), "",
                    follows};
        if (path == no || (arguments_.at(path) == 0 && directory != no)) {
            return result;
        }
        return read_string(pid_, arguments_.at(path)).map([&](std::string text) {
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
        // Only these can act on a descriptor; for the rest an empty path is an error.
        if (!first->path.empty() || action == Action::metadata || action == Action::link) {
            trap_.action = action;
        }
        trap_.first = std::move(*first);
        trap_.second = std::move(*second);
        return std::move(trap_);
    }

    Read<Trap> open(std::uint64_t flags, bool rooted) {
        if ((flags & (O_ACCMODE | O_CREAT | O_TRUNC)) == 0 || (flags & O_PATH) != 0) {
            return trap_;
        }
        trap_.flags = flags;
        const bool exclusive = (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
        auto trap = named(Action::open, !exclusive && (flags & O_NOFOLLOW) == 0);
        if (trap) {
            trap->first.rooted = rooted;
        }
        return trap;
    }

    Read<Trap> addressed(std::uint64_t address, std::uint64_t length) {
        sockaddr_un local{};
        const std::size_t size =
            std::min<std::size_t>(static_cast<socklen_t>(length), sizeof local);
        if (address == 0 || size <= offsetof(sockaddr_un, sun_path)) {
            return trap_;
        }
        if (copy_from(pid_, address, &local, size) < 0) {
            return tl::unexpected<int>(errno);
        }
        const bool binds = trap_.call->kind == Kind::bind;
        if (local.sun_family == AF_UNIX && local.sun_path[0] != '\0') {
            trap_.action = binds ? Action::make : Action::send;
            trap_.first = {
                AT_FDCWD,
                std::string(local.sun_path, strnlen(local.sun_path, sizeof local.sun_path)),
                !binds};
        } else if (binds && (local.sun_family == AF_INET || local.sun_family == AF_INET6)) {
            sockaddr_in internet{};
            std::memcpy(&internet, &local, sizeof internet);
            trap_.port = ntohs(internet.sin_port);
        }
        return trap_;
    }

    /// A struct msghdr starts with the address and its length.
    Read<Trap> message(std::uint64_t header) {
        const auto use = [&](const auto& words) { return addressed(words[0], words[1]); };
        return wide_ ? read_object<std::array<std::uint64_t, 2>>(pid_, header).and_then(use)
                     : read_object<std::array<std::uint32_t, 2>>(pid_, header).and_then(use);
    }

    Read<Trap> socket_call(std::uint64_t which, std::uint64_t address) {
        const char* name = which == SYS_BIND      ? "bind"
                           : which == SYS_CONNECT ? "connect"
                           : which == SYS_SENDTO  ? "sendto"
                           : which == SYS_SENDMSG ? "sendmsg"
                                                  : nullptr;
        if (name == nullptr) {
            return trap_;
        }
        std::array<std::uint32_t, 6> words{};
        if (copy_from(pid_, address, words.data(), sizeof words) < 0) {
            return tl::unexpected<int>(errno);
        }
        Arguments arguments{};
        std::copy(words.begin(), words.end(), arguments.begin());
        return decode(call_named(name), arguments);
    }

    pid_t pid_;
    bool wide_;
    Arguments arguments_{};
    Trap trap_;
};

} // namespace

Read<std::string> read_bytes(pid_t pid, std::uint64_t address, std::size_t size) {
    std::string bytes(size, '\0');
    const ssize_t got = size == 0 ? 0 : copy_from(pid, address, bytes.data(), size);
    if (got != static_cast<ssize_t>(size)) {
        return tl::unexpected<int>(got < 0 ? errno : EFAULT);
    }
    return bytes;
}

Read<std::string> read_string(pid_t pid, std::uint64_t address) {
    // Pieces end on multiples of their size, so none reaches into a page that the string does not.
    constexpr std::size_t piece = 512;
    std::string text;
    std::array<char, piece> buffer;
    while (text.size() < PATH_MAX) {
        const std::uint64_t at = address + text.size();
        const ssize_t got = copy_from(pid, at, buffer.data(), piece - at % piece);
        if (got <= 0) {
            return tl::unexpected<int>(got < 0 ? errno : EFAULT);
        }
        const std::size_t length = strnlen(buffer.data(), got);
        text.append(buffer.data(), length);
        if (length < static_cast<std::size_t>(got)) {
            return text;
        }
    }
    return tl::unexpected<int>(ENAMETOOLONG);
}

Read<Trap> decode(const seccomp_notif& notification) {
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
    return Decoder(static_cast<pid_t>(notification.pid), wide).decode(*call, arguments);
}

} // namespace belljar::watch
