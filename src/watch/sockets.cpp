#include "belljar/watch/sockets.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <sys/ioctl.h>
#include <sys/un.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace belljar::watch {
namespace {

std::vector<std::string_view> words_of(std::string_view line) {
    auto words = sys::split(line, ' ');
    std::erase(words, "");
    return words;
}

std::uint32_t hexadecimal(std::string_view text) {
    std::uint32_t number = 0;
    std::from_chars(text.begin(), text.end(), number, 16);
    return number;
}

/// /proc/net prints an address as one or four words of 32 bits, each in this machine's byte order.
Ip parse_table_ip(std::string_view text) {
    Ip ip{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
    for (std::size_t at = text.size() == 8 ? 12 : 0; at < ip.size() && text.size() >= 8; at += 4) {
        const std::uint32_t word = hexadecimal(text.substr(0, 8));
        std::memcpy(&ip.at(at), &word, sizeof word);
        text.remove_prefix(8);
    }
    return ip;
}

/// The sockets that would get what is sent to `peer`. The kernel prefers one that is bound to that
/// very address, then a wildcard of the same family, then IPv6's wildcard.
std::vector<ino_t> receivers(pid_t pid, const Peer& peer, const std::string& table) {
    constexpr std::size_t local_field = 1;
    constexpr std::size_t state_field = 3;
    constexpr std::size_t inode_field = 9;
    std::map<int, std::vector<ino_t>> by_rank;
    for (const char* version : {"", "6"}) {
        const std::string text =
            sys::read_file(fmt::format("/proc/{}/net/{}{}", pid, table, version)).value_or("");
        for (const std::string_view line : sys::split(text, '\n')) {
            const auto words = words_of(line);
            if (words.size() <= inode_field || (table == "tcp" && words[state_field] != "0A")) {
                continue;
            }
            const auto local = sys::split(words[local_field], ':');
            const Ip ip = parse_table_ip(local[0]);
            const bool wildcard = is_wildcard(ip) && (is_ipv4(peer.ip) || !is_ipv4(ip));
            if (local.size() == 2 && hexadecimal(local[1]) == peer.port &&
                (wildcard || ip == peer.ip)) {
                by_rank[!wildcard     ? 0
                        : is_ipv4(ip) ? 1
                                      : 2]
                    .push_back(sys::parse_number(words[inode_field]).value_or(0));
            }
        }
    }
    return by_rank.empty() ? std::vector<ino_t>{} : by_rank.begin()->second;
}

/// Connections that a listener has accepted are listed under its name too, without flags.
std::vector<ino_t> abstract_receivers(pid_t pid, const std::string& name) {
    constexpr std::size_t type_field = 4;
    constexpr std::size_t flags_field = 3;
    constexpr std::size_t inode_field = 6;
    std::vector<ino_t> inodes;
    const std::string text = sys::read_file(fmt::format("/proc/{}/net/unix", pid)).value_or("");
    for (const std::string_view line : sys::split(text, '\n')) {
        const auto words = line.ends_with(' ' + name) ? words_of(line) : words_of("");
        if (words.size() > inode_field && (hexadecimal(words[flags_field]) != 0 ||
                                           hexadecimal(words[type_field]) == SOCK_DGRAM)) {
            inodes.push_back(sys::parse_number(words[inode_field]).value_or(0));
        }
    }
    return inodes;
}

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
}

Listening Sockets::owner_of(const std::vector<ino_t>& inodes) const {
    const bool own =
        std::ranges::all_of(inodes, [&](ino_t inode) { return inodes_.contains(inode); });
    return inodes.empty() ? Listening::nobody : own ? Listening::run : Listening::outsider;
}

Listening Sockets::find_by_address(pid_t pid, const Peer& peer, const std::string& table) {
    if (const auto last = found_.find(table + peer.text); last != found_.end()) {
        const Holder& holder = inodes_[last->second];
        if (const auto now = describe_descriptor(holder.pid, holder.fd);
            now && now->inode == last->second) {
            return Listening::run;
        }
        found_.erase(last);
    }
    const std::vector<ino_t> inodes = receivers(pid, peer, table);
    const Listening owner = owner_of(inodes);
    if (owner == Listening::run) {
        found_[table + peer.text] = inodes[0];
    }
    return owner;
}

Listening Sockets::find(const Write& write, const Peer& peer, const Descriptor& socket) {
    switch (peer.kind) {
    case Peer::Kind::other: return Listening::run;
    case Peer::Kind::abstract: return owner_of(abstract_receivers(write.pid, peer.text));
    case Peer::Kind::path:
        if (has(peer.text)) {
            return Listening::run;
        }
        return !write.first.is(S_IFSOCK) || is_stale(write.from_outside(peer.text))
                   ? Listening::nobody
                   : Listening::outsider;
    case Peer::Kind::internet: break;
    }
    if (!is_loopback(peer.ip) && !is_local(peer.ip)) {
        return Listening::outsider;
    }
    if (socket.protocol.starts_with("PING") || socket.protocol.starts_with("RAW")) {
        return Listening::run;
    }
    return find_by_address(write.pid, peer, socket.protocol.starts_with("UDP") ? "udp" : "tcp");
}

sys::Fd corked_socket(const std::string& address, const Descriptor& like) {
    const int on = 1;
    sockaddr_storage peer{};
    std::memcpy(&peer, address.data(), std::min(address.size(), sizeof peer));
    sys::Fd socket(::socket(like.protocol.ends_with("v6") ? AF_INET6 : AF_INET,
                            SOCK_DGRAM | SOCK_CLOEXEC | (like.flags & O_NONBLOCK), 0));
    const bool made =
        socket && ::setsockopt(socket.get(), IPPROTO_UDP, UDP_CORK, &on, sizeof on) == 0 &&
        ::connect(socket.get(), reinterpret_cast<sockaddr*>(&peer), address.size()) == 0;
    return made ? std::move(socket) : sys::Fd();
}

bool holds_datagram(const sys::Fd& corked) {
    int queued = 0;
    return ::ioctl(corked.get(), SIOCOUTQ, &queued) == 0 && queued > 0;
}

} // namespace belljar::watch
