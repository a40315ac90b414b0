#pragma once

#include "belljar/watch/address.hpp"

// The kernel's lists of sockets, in the network namespace of the process `pid`.
namespace belljar::watch {

/// The inodes of the sockets that would get what is sent to an internet or abstract address.
std::vector<ino_t> receivers(pid_t pid, const Peer& peer, bool udp);

/// Whether this is an IPv4 multicast group that has been joined on loopback and nowhere else.
bool is_loopback_group(pid_t pid, const Ip& ip);

/// SOCK_STREAM or another type, for a unix socket; else 0.
int type_of_local_socket(pid_t pid, ino_t inode);

} // namespace belljar::watch
