#include "belljar/watch/scope.hpp"

namespace belljar::watch {

Scope::Scope(const plan::Restrictions& rules, const host::Caller* caller,
             std::optional<std::string> test)
    : rules_(rules), test_(std::move(test)), rulebook_(rules, caller),
      known_(rules.known, rules.learning) {
    if (rules.reachable) {
        peers_.emplace(*rules.reachable);
    }
    known_.running(test_.value_or(""));
}

Verdict Scope::judge(const Write& write, const Peer& peer, const Descriptor& socket,
                     Sockets& sockets, Workers* workers) {
    if (!peers_ || is_system_service(peer)) {
        return {};
    }
    // The run's own servers come first: they need no name looked up.
    const bool by_path = peer.kind == Peer::Kind::path;
    const Listening listening = by_path && sys::is_within(peer.text, rules_.directories.root)
                                    ? Listening::run
                                    : sockets.find(write, peer, socket);
    if (listening == Listening::run || peers_->lists(peer, workers)) {
        return {};
    }
    const bool udp = socket.protocol.starts_with("UDP");
    if (listening == Listening::nobody) {
        // The kernel is not asked: a firewall rule may forward a port that has no listener.
        return {udp ? 0 : by_path && !write.first.exists ? ENOENT : ECONNREFUSED};
    }
    // Namespaces would not show this socket at all.
    if (const plan::Guard guard = rules_.areas.at(by_path ? peer.text : "/").guard;
        guard == plan::Guard::throwaway || guard == plan::Guard::new_files) {
        return {ENOENT};
    }
    std::string entry = spell(peer.text, rules_);
    if (by_path && !entry.starts_with('/') && !entry.starts_with('~')) {
        entry.insert(0, "./");
    }
    return {EACCES,
            peer.text,
            rules_.network_origin,
            true,
            false,
            {entry},
            udp && write.operation() == "connect"};
}

void Scope::record(Attempt& attempt, bool personal) {
    attempt.test = attempt.test ? attempt.test : test_;
    attempt.known = attempt.ledger && !personal &&
                    known_.excuses(attempt.test.value_or(""), spell(attempt.path, rules_));
    attempt.fails_run = attempt.ledger && !attempt.known && (personal || rules_.ledger_writes_fail);
    tally_.add(attempt);
}

Findings Scope::finish() {
    Findings findings = tally_.take();
    known_.report(findings);
    append(findings.notes, notes_);
    append(findings.notes, rulebook_.notes());
    if (peers_ && !findings.blocked.empty()) {
        append(findings.notes, peers_->notes());
    }
    return findings;
}

} // namespace belljar::watch
