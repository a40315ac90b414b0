#include "belljar/watch/sockets.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/socket_tables.hpp"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>

namespace belljar::watch {
namespace {

/// The way to an address of this machine starts at that same address. A UDP connect sends nothing.
bool is_local(const Ip& ip) {
    sockaddr_in6 v6{.sin6_family = AF_INET6};
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(9)};
    std::memcpy(&v6.sin6_addr, ip.data(), sizeof v6.sin6_addr);
    std::memcpy(&v4.sin_addr, &ip[12], sizeof v4.sin_addr);
    v6.sin6_port = v4.sin_port;
    auto* address =
        is_ipv4(ip) ? reinterpret_cast<sockaddr*>(&v4) : reinterpret_cast<sockaddr*>(&v6);
    socklen_t size = is_ipv4(ip) ? sizeof v4 : sizeof v6;
    const sys::Fd probe(::socket(address->sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    return ::connect(probe.get(), address, size) == 0 &&
           ::getsockname(probe.get(), address, &size) == 0 &&
           Peer::from({reinterpret_cast<const char*>(address), size}, "").ip == ip;
}

/// A datagram socket's connect sends nothing, and tells a stale socket file by ECONNREFUSED.
bool is_stale(const std::string& path) {
    const sys::Fd file(::open(path.c_str(), O_PATH | O_CLOEXEC));
    const sys::Fd probe(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    sockaddr_un address{AF_UNIX};
    fmt::format_to(&address.sun_path[0], "/proc/self/fd/{}", file.get());
    return ::connect(probe.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 &&
           errno == ECONNREFUSED;
}

} // namespace

void Sockets::remember(pid_t pid, int fd, const Descriptor& socket) {
    inodes_[socket.inode] = {pid, fd};
    if (struct stat file{}; !last_bound_.empty() && ::lstat(last_bound_.c_str(), &file) == 0) {
        files_.emplace(file.st_dev, file.st_ino);
        last_bound_.clear();
    }
}

void Sockets::remember(const std::string& path, std::string file) {
    paths_.insert(path);
    last_bound_ = std::move(file);
}

Listening Sockets::owner_of(const std::vector<ino_t>& inodes) const {
    if (inodes.empty()) {
        return Listening::nobody;
    }
    const bool own =
        std::ranges::all_of(inodes, [&](ino_t inode) { return inodes_.contains(inode); });
    return own ? Listening::run : Listening::outsider;
}

Listening Sockets::find_by_address(pid_t pid, const Peer& peer, bool udp) {
    const std::string key = (udp ? "udp " : "tcp ") + peer.text;
    if (const auto last = found_.find(key); last != found_.end()) {
        const Holder& holder = inodes_[last->second];
        if (const auto now = describe_descriptor(holder.pid, holder.fd);
            now && now->inode == last->second) {
            return Listening::run;
        }
        found_.erase(last);
    }
    const std::vector<ino_t> inodes = receivers(pid, peer, udp);
    const Listening owner = owner_of(inodes);
    if (owner == Listening::run) {
        found_[key] = inodes[0];
    }
    return owner;
}

Listening Sockets::find(const Place& place, const std::string& file) const {
    if (paths_.contains(place.path) ||
        files_.contains({place.status.st_dev, place.status.st_ino})) {
        return Listening::run;
    }
    return !place.is(S_IFSOCK) || is_stale(file) ? Listening::nobody : Listening::outsider;
}

Listening Sockets::find(pid_t pid, const Peer& peer, const Descriptor& socket) {
    if (peer.kind == Peer::Kind::abstract) {
        return owner_of(receivers(pid, peer, false));
    }
    if (peer.kind != Peer::Kind::internet) {
        return Listening::run;
    }
    if (!is_loopback(peer.ip) && !is_local(peer.ip) && !is_loopback_group(pid, peer.ip)) {
        return Listening::outsider;
    }
    if (socket.protocol.starts_with("PING") || socket.protocol.starts_with("RAW")) {
        return Listening::run;
    }
    return find_by_address(pid, peer, socket.protocol.starts_with("UDP"));
}

sys::Fd corked_socket(const std::string& address, const Descriptor& like) {
    const int on = 1;
    sockaddr_storage peer{};
    std::memcpy(&peer, address.data(), std::min(address.size(), sizeof peer));
    sys::Fd socket(::socket(like.protocol.ends_with("v6") ? AF_INET6 : AF_INET,
                            SOCK_DGRAM | SOCK_CLOEXEC | (like.flags & O_NONBLOCK), 0));
    // A socket that overflows drops what it has kept, and has only an error to show for it.
    ::setsockopt(socket.get(), IPPROTO_IP, IP_RECVERR, &on, sizeof on);
    ::setsockopt(socket.get(), IPPROTO_IPV6, IPV6_RECVERR, &on, sizeof on);
    const bool made =
        socket && ::setsockopt(socket.get(), IPPROTO_UDP, UDP_CORK, &on, sizeof on) == 0 &&
        ::connect(socket.get(), reinterpret_cast<sockaddr*>(&peer), address.size()) == 0;
    return made ? std::move(socket) : sys::Fd();
}

bool holds_datagram(const sys::Fd& corked) {
    int queued = 0;
    pollfd error{corked.get(), 0, 0};
    return (::ioctl(corked.get(), SIOCOUTQ, &queued) == 0 && queued > 0) ||
           ::poll(&error, 1, 0) > 0;
}

} // namespace belljar::watch
