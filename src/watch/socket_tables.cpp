#include "belljar/watch/socket_tables.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <charconv>
#include <cstring>

namespace belljar::watch {
namespace {

struct Bound {
    Ip ip{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
    std::uint16_t port = 0;
    ino_t inode = 0;
};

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
    Ip ip = Bound().ip;
    for (std::size_t at = text.size() == 8 ? 12 : 0; at < ip.size() && text.size() >= 8; at += 4) {
        const std::uint32_t word = hexadecimal(text.substr(0, 8));
        std::memcpy(&ip.at(at), &word, sizeof word);
        text.remove_prefix(8);
    }
    return ip;
}

std::vector<Bound> read_table(pid_t pid, bool udp) {
    constexpr std::size_t local_field = 1;
    constexpr std::size_t state_field = 3;
    constexpr std::size_t inode_field = 9;
    std::vector<Bound> sockets;
    for (const char* version : {"", "6"}) {
        const std::string text =
            sys::read_file(fmt::format("/proc/{}/net/{}{}", pid, udp ? "udp" : "tcp", version))
                .value_or("");
        for (const std::string_view line : sys::split(text, '\n')) {
            const auto words = words_of(line);
            if (words.size() > inode_field &&
                (udp || hexadecimal(words[state_field]) == TCP_LISTEN)) {
                const auto local = sys::split(words[local_field], ':');
                sockets.push_back({parse_table_ip(local.front()),
                                   static_cast<std::uint16_t>(hexadecimal(local.back())),
                                   sys::parse_number(words[inode_field]).value_or(0)});
            }
        }
    }
    return sockets;
}

/// Adds this namespace's TCP listeners of one family. False if the kernel lacks sock_diag.
bool ask_for_listeners(std::uint8_t family, std::vector<Bound>& sockets) {
    const struct {
        nlmsghdr header;
        inet_diag_req_v2 body;
    } request{{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP},
              {family, IPPROTO_TCP, 0, 0, 1U << TCP_LISTEN}};
    const sys::Fd kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
    if (::write(kernel.get(), &request, sizeof request) < 0) {
        return false;
    }
    alignas(nlmsghdr) std::array<char, 8192> buffer;
    for (ssize_t size = 0; (size = ::read(kernel.get(), buffer.data(), buffer.size())) > 0;) {
        for (auto* next = reinterpret_cast<nlmsghdr*>(buffer.data()); NLMSG_OK(next, size);
             next = NLMSG_NEXT(next, size)) {
            if (next->nlmsg_type != SOCK_DIAG_BY_FAMILY) {
                return next->nlmsg_type == NLMSG_DONE &&
                       *static_cast<const int*>(NLMSG_DATA(next)) == 0;
            }
            const auto* socket = static_cast<const inet_diag_msg*>(NLMSG_DATA(next));
            Bound bound{.port = ntohs(socket->id.idiag_sport), .inode = socket->idiag_inode};
            const std::size_t length = family == AF_INET ? sizeof(in_addr) : sizeof(in6_addr);
            std::memcpy(&bound.ip.at(bound.ip.size() - length), socket->id.idiag_src, length);
            sockets.push_back(bound);
        }
    }
    return false;
}

/// /proc/net/tcp takes milliseconds, because the kernel walks its whole table of connections.
std::vector<Bound> bound_sockets(pid_t pid, bool udp) {
    const auto theirs = sys::read_link(fmt::format("/proc/{}/ns/net", pid));
    std::vector<Bound> sockets;
    const bool asked = !udp && (!theirs || theirs == sys::read_link("/proc/self/ns/net")) &&
                       ask_for_listeners(AF_INET, sockets) && ask_for_listeners(AF_INET6, sockets);
    return asked ? sockets : read_table(pid, udp);
}

// The fields of /proc/net/unix.
constexpr std::size_t flags_field = 3;
constexpr std::size_t type_field = 4;
constexpr std::size_t local_inode_field = 6;

/// Connections that a listener has accepted are listed under its name too, without flags.
std::vector<ino_t> abstract_receivers(pid_t pid, const std::string& name) {
    std::vector<ino_t> inodes;
    const std::string text = sys::read_file(fmt::format("/proc/{}/net/unix", pid)).value_or("");
    for (const std::string_view line : sys::split(text, '\n')) {
        const auto words = line.ends_with(' ' + name) ? words_of(line) : words_of("");
        if (words.size() > local_inode_field && (hexadecimal(words[flags_field]) != 0 ||
                                                 hexadecimal(words[type_field]) == SOCK_DGRAM)) {
            inodes.push_back(sys::parse_number(words[local_inode_field]).value_or(0));
        }
    }
    return inodes;
}

} // namespace

bool is_loopback_group(pid_t pid, const Ip& ip) {
    constexpr std::uint8_t multicast = 0xe0;
    if (!is_ipv4(ip) || (ip[12] & 0xf0) != multicast) {
        return false;
    }
    // A line for each device is followed by an indented one for each of its groups.
    const std::string text = sys::read_file(fmt::format("/proc/{}/net/igmp", pid)).value_or("");
    bool on_loopback = false;
    bool joined = false;
    for (const std::string_view line : sys::split(text, '\n')) {
        if (!line.starts_with('\t')) {
            on_loopback = line.find("\tlo ") != sys::npos;
        } else if (parse_table_ip(sys::trim(line).substr(0, 8)) == ip) {
            if (!on_loopback) {
                return false;
            }
            joined = true;
        }
    }
    return joined;
}

int type_of_local_socket(pid_t pid, ino_t inode) {
    const std::string text = sys::read_file(fmt::format("/proc/{}/net/unix", pid)).value_or("");
    for (const std::string_view line : sys::split(text, '\n')) {
        const auto words = words_of(line);
        if (words.size() > local_inode_field &&
            sys::parse_number(words[local_inode_field]) == inode) {
            return static_cast<int>(hexadecimal(words[type_field]));
        }
    }
    return 0;
}

/// The kernel prefers a socket that is bound to that very address, then a wildcard of the same
/// family, then IPv6's wildcard.
std::vector<ino_t> receivers(pid_t pid, const Peer& peer, bool udp) {
    if (peer.kind == Peer::Kind::abstract) {
        return abstract_receivers(pid, peer.text);
    }
    std::map<std::pair<bool, bool>, std::vector<ino_t>> by_rank;
    for (const auto& [ip, port, inode] : bound_sockets(pid, udp)) {
        const bool wildcard = is_wildcard(ip) && (is_ipv4(peer.ip) || !is_ipv4(ip));
        if (port == peer.port && (wildcard || ip == peer.ip)) {
            by_rank[{wildcard, wildcard && !is_ipv4(ip)}].push_back(inode);
        }
    }
    return by_rank.empty() ? std::vector<ino_t>{} : by_rank.begin()->second;
}

} // namespace belljar::watch
