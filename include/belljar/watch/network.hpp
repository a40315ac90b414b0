#pragma once

#include "belljar/watch/scope.hpp"
#include "belljar/watch/sockets.hpp"

#include <list>

namespace belljar::watch {

/// Answers the calls that give a socket an address, or reach one.
class Network {
public:
    /// For a bind, a listen, a connect, or one message.
    Read<Reply> answer(const Case& in);

    /// Records the datagrams that have been sent on UDP sockets connected to an outsider.
    void check_corked();
    /// Notes the name that a process has looked up for an IP address, to report it by.
    void name_host(pid_t process, const std::string& address, std::string_view name);

private:
    /// A UDP socket that was connected to an outsider, and the attempt that a datagram on it is.
    struct Corked {
        sys::Fd socket;
        std::weak_ptr<Scope> scope;
        Attempt attempt;
        Actor actor;
    };

    Reply send(const Case& in, const Write& write, const Descriptor& socket);
    Reply refuse(const Case& in, Scope& scope, const Peer& peer, const Descriptor& socket);
    Listening listener_of(const Case& in, const Write& write, const Peer& peer,
                          const Descriptor& socket);

    Sockets sockets_;
    std::list<Corked> corked_;
    std::map<std::pair<pid_t, Ip>, std::string> hosts_; ///< The names that processes looked up.
};

} // namespace belljar::watch
