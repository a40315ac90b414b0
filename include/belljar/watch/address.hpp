#pragma once

#include "belljar/policy/policy.hpp"
#include "belljar/watch/workers.hpp"

#include <array>
#include <map>
#include <set>

namespace belljar::watch {

/// An IPv6 address, or an IPv4 address in its mapped form.
using Ip = std::array<std::uint8_t, 16>;

std::optional<Ip> parse_ip(const std::string& text);
bool is_ipv4(const Ip& ip);
bool is_wildcard(const Ip& ip);
bool is_loopback(const Ip& ip);

/// What a socket call names.
struct Peer {
    enum class Kind { other, internet, path, abstract };

    Kind kind = Kind::other;
    Ip ip{}; ///< The wildcard address stands for loopback, and is given as that.
    std::uint16_t port = 0;
    std::string text; ///< As run.connect takes it.

    /// From a struct sockaddr. `path` is where the name of a unix socket leads.
    static Peer from(const std::string& address, const std::string& path);
};

/// The addresses that a run may reach besides its own.
class AllowedPeers {
public:
    explicit AllowedPeers(const std::vector<policy::Address>& listed) : listed_(listed) {}

    /// Other calls go on while a name is looked up.
    bool lists(const Peer& peer, Workers& workers);

    /// One for each name that had to be looked up and has no address.
    Notes notes() const;

private:
    struct Lookup {
        std::set<Ip> addresses;
        sys::Clock::time_point stale_at;
    };

    bool is_address_of(const std::string& host, const Ip& ip, Workers& workers);

    const std::vector<policy::Address>& listed_;
    std::map<std::string, Lookup> lookups_;
};

/// Whether it is a configured resolver, or a socket that libc uses on a program's behalf.
bool is_system_service(const Peer& peer);

} // namespace belljar::watch
