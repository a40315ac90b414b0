// What the supervisor tells a verb's observers.

#include "belljar/watch/supervisor.hpp"

namespace belljar::watch {

FindAuthor Supervisor::author_of(pid_t pid) {
    return [this, pid] {
        Attempt attempt;
        name_program(attempt, pid);
        return Author{attempt.program,
                      tests_.empty() ? std::nullopt : tests_.find(lineage_of(pid, keeper_))};
    };
}

void Supervisor::observe(const Write& write, const Descriptor& socket) {
    const Action action = write.trap.action;
    const Observers& observers = context_.observers;
    if (action == Action::send && observers.connect) {
        const Peer peer = Peer::from(write.trap.address, write.first.path);
        // libc connects UDP sockets to port 0, and to each address of a name, only to sort those.
        const bool probe = socket.protocol.starts_with("UDP") && write.operation() == "connect" &&
                           (peer.port == 0 || !is_loopback(peer.ip));
        if (!probe && !is_system_service(peer) &&
            sockets_.find(write, peer, socket) == Listening::outsider) {
            observers.connect(peer.text, author_of(write.pid));
        }
    }
    if (action == Action::open && write.first.is(S_IFREG) && observers.read &&
        (write.trap.flags & (O_WRONLY | O_TRUNC)) == 0) {
        observers.read(write.first.path, author_of(write.pid));
    }
    if (!observers.write || action == Action::send || write.futile() != 0 || write.only_reads()) {
        return;
    }
    for (const Place* place : {&write.first, &write.second}) {
        const bool unchanged = place == &write.first && action == Action::link;
        const bool channel = place->is(S_IFCHR) || place->is(S_IFIFO) || place->reopened ||
                             (action == Action::open && place->is(S_IFDIR));
        if (!place->path.empty() && !unchanged && !channel) {
            const bool moved_away = place == &write.first && action == Action::rename;
            observers.write(place->path, moved_away ? "unlink" : write.operation(), [&] {
                return tests_.empty() ? std::nullopt : tests_.find(lineage_of(write.pid, keeper_));
            });
        }
    }
}

} // namespace belljar::watch
