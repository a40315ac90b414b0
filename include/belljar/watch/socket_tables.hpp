#pragma once

#include "belljar/watch/address.hpp"

// The kernel's lists of sockets, in the network namespace of the process `pid`.
namespace belljar::watch {

/// The inodes of the sockets that would get what is sent to an internet or abstract address.
std::vector<ino_t> receivers(pid_t pid, const Peer& peer, bool udp);

} // namespace belljar::watch
