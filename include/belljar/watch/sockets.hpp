#pragma once

#include "belljar/watch/address.hpp"
#include "belljar/watch/view.hpp"

namespace belljar::watch {

/// Who is at the other end of an address.
enum class Listening { run, nobody, outsider };

/// Knows the run's own sockets, from the calls that give a socket an address.
class Sockets {
public:
    /// Notes a bind, a listen, or a datagram, which binds its socket too.
    void remember(pid_t pid, int fd, const Descriptor& socket);
    /// Notes a path at which the run binds a socket. The supervisor reaches it as `file`.
    void remember(const std::string& path, std::string file);

    /// For an internet or abstract address.
    Listening find(pid_t pid, const Peer& peer, const Descriptor& socket);
    /// For one that is a file, which the supervisor reaches as `file`.
    Listening find(const Place& place, const std::string& file) const;

private:
    struct Holder {
        pid_t pid = 0;
        int fd = -1;
    };

    Listening find_by_address(pid_t pid, const Peer& peer, bool udp);
    Listening owner_of(const std::vector<ino_t>& inodes) const;

    std::map<ino_t, Holder> inodes_;
    std::set<std::string> paths_;
    /// A socket keeps its inode if it is renamed, which it often is once it listens.
    std::set<std::pair<dev_t, ino_t>> files_;
    std::string last_bound_;
    /// The socket last found at an address. That spares reading the kernel's tables again.
    std::map<std::string, ino_t> found_;
};

/// A UDP socket that is connected to `address` and delivers nothing: corked, it keeps whatever is
/// sent on it. Invalid, with errno set, if the connection fails.
sys::Fd corked_socket(const std::string& address, const Descriptor& like);

/// Whether something has been sent on such a socket.
bool holds_datagram(const sys::Fd& corked);

} // namespace belljar::watch
