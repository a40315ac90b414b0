#include "belljar/watch/address.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/processes.hpp"
#include "belljar/sys/text.hpp"

#include <arpa/inet.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>

namespace belljar::watch {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t ipv4_at = 12;
constexpr Ip any_ipv4{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr Ip loopback_ipv4{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 127, 0, 0, 1};
constexpr Ip loopback_ipv6{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};

std::string first_word(std::string_view line) {
    line = sys::trim(line);
    return std::string(line.substr(0, line.find_first_of(" \t%")));
}

/// Through getent, because a static program cannot load the name service's modules.
std::set<Ip> look_up(const std::string& host) {
    std::set<Ip> addresses;
    const std::string text = sys::output_of({"getent", "ahosts", host}, environ).value_or("");
    for (const std::string_view line : sys::split(text, '\n')) {
        if (const auto ip = parse_ip(first_word(line))) {
            addresses.insert(*ip);
        }
    }
    return addresses;
}

bool is_resolver(const Ip& ip) {
    constexpr std::string_view label = "nameserver";
    const std::string text = sys::read_file("/etc/resolv.conf").value_or("");
    bool any = false;
    for (const std::string_view line : sys::split(text, '\n')) {
        if (line.starts_with(label)) {
            any = true;
            if (parse_ip(first_word(line.substr(label.size()))) == ip) {
                return true;
            }
        }
    }
    return !any && ip == loopback_ipv4;
}

} // namespace

std::optional<Ip> parse_ip(const std::string& text) {
    Ip ip = any_ipv4;
    if (::inet_pton(AF_INET, text.c_str(), &ip[ipv4_at]) == 1 ||
        ::inet_pton(AF_INET6, text.c_str(), ip.data()) == 1) {
        return ip;
    }
    return std::nullopt;
}

bool is_ipv4(const Ip& ip) {
    return std::equal(ip.begin(), ip.begin() + ipv4_at, any_ipv4.begin());
}
bool is_wildcard(const Ip& ip) { return ip == any_ipv4 || ip == Ip{}; }
bool is_loopback(const Ip& ip) { return is_ipv4(ip) ? ip[ipv4_at] == 127 : ip == loopback_ipv6; }

Peer Peer::from(const std::string& address, const std::string& path) {
    union {
        sockaddr_un local;
        sockaddr_in v4;
        sockaddr_in6 v6;
    } raw{};
    std::memcpy(&raw, address.data(), std::min(address.size(), sizeof raw));
    const sa_family_t family = raw.local.sun_family;
    if (family == AF_UNIX && raw.local.sun_path[0] != '\0') {
        return {.kind = Kind::path, .text = path};
    }
    if (family == AF_UNIX) {
        // As /proc/net/unix spells it.
        std::string name = address.substr(offsetof(sockaddr_un, sun_path));
        std::ranges::replace(name, '\0', '@');
        return {.kind = Kind::abstract, .text = name};
    }
    if (family != AF_INET && family != AF_INET6) {
        return {};
    }
    Peer peer{Kind::internet, any_ipv4, ntohs(raw.v4.sin_port)};
    if (family == AF_INET) {
        std::memcpy(&peer.ip[ipv4_at], &raw.v4.sin_addr, sizeof raw.v4.sin_addr);
    } else {
        std::memcpy(peer.ip.data(), &raw.v6.sin6_addr, peer.ip.size());
    }
    const bool v4 = is_ipv4(peer.ip);
    if (is_wildcard(peer.ip)) {
        peer.ip = v4 ? loopback_ipv4 : loopback_ipv6;
    }
    std::array<char, INET6_ADDRSTRLEN> host{};
    ::inet_ntop(v4 ? AF_INET : AF_INET6, &peer.ip[v4 ? ipv4_at : 0], host.data(), host.size());
    peer.text = v4 ? fmt::format("{}:{}", host.data(), peer.port)
                   : fmt::format("[{}]:{}", host.data(), peer.port);
    return peer;
}

/// A name's addresses can change while the run lasts, so a miss looks it up again now and then.
bool AllowedPeers::is_address_of(const std::string& host, const Ip& ip, Workers& workers) {
    if (const auto literal = parse_ip(host)) {
        return *literal == ip || (is_wildcard(*literal) && is_loopback(ip));
    }
    if (host == "localhost") {
        return ip == loopback_ipv4 || ip == loopback_ipv6;
    }
    Lookup& lookup = lookups_[host];
    if (!lookup.addresses.contains(ip) && sys::Clock::now() >= lookup.stale_at) {
        lookup.addresses.merge(workers.unlocked([host] { return look_up(host); }));
        lookup.stale_at = sys::Clock::now() + 5s;
    }
    return lookup.addresses.contains(ip);
}

bool AllowedPeers::lists(const Peer& peer, Workers& workers) {
    return std::ranges::any_of(listed_, [&](const policy::Address& address) {
        if (address.host.starts_with('/') || address.host.starts_with('@')) {
            return address.host == peer.text;
        }
        return peer.kind == Peer::Kind::internet &&
               (address.port == 0 || address.port == peer.port) &&
               is_address_of(address.host, peer.ip, workers);
    });
}

Notes AllowedPeers::notes() const {
    Notes notes;
    for (const auto& [host, lookup] : lookups_) {
        if (lookup.addresses.empty()) {
            notes.push_back({Severity::hint, fmt::format("run.connect lists {0}, but `getent "
                                                         "ahosts {0}` gives no address",
                                                         host)});
        }
    }
    return notes;
}

bool is_system_service(const Peer& peer) {
    constexpr std::uint16_t dns_port = 53;
    constexpr std::array sockets{"/run/nscd",
                                 "/var/run/nscd",
                                 "/run/nslcd",
                                 "/var/lib/sss/pipes",
                                 "/run/samba/winbindd",
                                 "/run/avahi-daemon/socket",
                                 "/run/systemd/userdb",
                                 "/run/systemd/resolve",
                                 "/dev/log",
                                 "/run/systemd/journal/dev-log"};
    if (peer.kind == Peer::Kind::internet) {
        return peer.port == dns_port && is_resolver(peer.ip);
    }
    return std::ranges::any_of(sockets,
                               [&](const char* each) { return sys::is_within(peer.text, each); });
}

} // namespace belljar::watch
