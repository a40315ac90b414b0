#include "belljar/watch/network.hpp"

#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/answers.hpp"

namespace belljar::watch {
namespace {

bool is_udp(const Descriptor& socket) { return socket.protocol.starts_with("UDP"); }

/// libc connects UDP sockets to port 0, and to each address of a name, only to sort those.
bool is_probe(const Trap& trap, const Peer& peer, const Descriptor& socket) {
    return is_udp(socket) && trap.call->name == "connect" &&
           (peer.port == 0 || !is_loopback(peer.ip));
}

/// Records the call if it would reach a socket that is a ledger.
bool reaches_ledger(const Case& in, const Write& write) {
    bool reaches = false;
    for (Scope* scope = &in.scope; scope != nullptr; scope = scope->outer.get()) {
        const plan::Row& row = row_of(scope->judge.decide(write.first, plan::Shape::file));
        if (row.kind == plan::Kind::protect && !scope->shadow.holds(write.first.path)) {
            Attempt attempt = in.actor.attempt(write.first.path, write.operation());
            attempt.ledger = reaches = true;
            attempt.rule = row.origin.text;
            scope->record.add(std::move(attempt), row.personal, &in.actor);
        }
    }
    return reaches;
}

} // namespace

Read<Reply> Network::answer(const Case& in) {
    const Trap& trap = in.trap;
    const auto place =
        trap.first.path.empty() ? Place{} : in.scope.view.locate(in.pid(), trap.first);
    const bool follows = in.scope.traps(plan::sockets);
    const auto socket = follows ? describe_descriptor(in.pid(), trap.socket) : Descriptor{};
    if (!place || !socket) {
        return tl::unexpected<int>(place ? socket.error() : place.error());
    }
    if (follows && (trap.action != Action::send || is_udp(*socket))) {
        sockets_.remember(in.pid(), trap.socket, *socket);
    }
    const Place none;
    const Write write{in.pid(), trap, *place, none};
    if (trap.action == Action::send) {
        return send(in, write, *socket);
    }
    if (trap.action == Action::make) {
        Reply reply = answer_write(in, write);
        if (is_success(reply) || std::holds_alternative<Allow>(reply)) {
            sockets_.remember(place->path, in.scope.shadow.locate(place->path).whole());
        }
        return reply;
    }
    const std::uint16_t port =
        trap.call->kind == Kind::bind ? Peer::from(trap.address, "").port : 0;
    const int error = port != 0 && in.context.observers.bind ? in.context.observers.bind(port) : 0;
    return error != 0 ? fail_with(error) : Allow{};
}

Listening Network::listener_of(const Case& in, const Write& write, const Peer& peer,
                               const Descriptor& socket) {
    if (peer.kind != Peer::Kind::path) {
        return sockets_.find(in.pid(), peer, socket);
    }
    const Shadow& shadow = in.scope.shadow;
    const bool own = sys::is_within(peer.text, in.scope.rules.directories.root) ||
                     shadow.mount_at(peer.text).covers() || shadow.find(peer.text);
    return own ? Listening::run : sockets_.find(write.first, shadow.locate(peer.text).whole());
}

void Network::name_host(pid_t process, const std::string& address, std::string_view name) {
    constexpr std::size_t most_hosts = 10'000;
    if (hosts_.size() == most_hosts) {
        hosts_.clear();
    }
    if (const auto ip = parse_ip(address)) {
        hosts_[{process, *ip}] = name;
    }
}

Reply Network::send(const Case& in, const Write& write, const Descriptor& socket) {
    const Peer peer = Peer::from(in.trap.address, write.first.path);
    if (peer.kind == Peer::Kind::path) {
        if (!write.first.exists) {
            return fail_with(write.first.error);
        }
        if (reaches_ledger(in, write)) {
            return fail_with(EACCES);
        }
        if (!in.scope.view.kernel_finds(in.pid(), in.trap.first, write.first)) {
            return refuse_without_library(in, write.first);
        }
    }
    std::optional<Listening> listening;
    const auto find_listener = [&] {
        listening = listening ? *listening : listener_of(in, write, peer, socket);
        return *listening;
    };
    if (is_system_service(peer)) {
        return Allow{};
    }
    if (in.context.observers.connect && !is_probe(in.trap, peer, socket) &&
        find_listener() == Listening::outsider) {
        in.context.observers.connect(peer.text, in.actor.author());
    }
    for (Scope* scope = &in.scope; scope != nullptr; scope = scope->outer.get()) {
        const policy::Network network = scope->rules.network.value;
        // A private network closes every address by itself, but for those that are files.
        if (network == policy::Network::private_) {
            return peer.kind == Peer::Kind::path && find_listener() != Listening::run
                       ? fail_with(ECONNREFUSED)
                       : Allow{};
        }
        // The run's own servers come first: they need no name looked up.
        if (network == policy::Network::host || find_listener() == Listening::run ||
            scope->peers.lists(peer, in.workers)) {
            continue;
        }
        if (listening == Listening::outsider) {
            return refuse(in, *scope, peer, socket);
        }
        // The kernel is not asked: a firewall rule may forward a port that has no listener.
        if (!is_udp(socket)) {
            return fail_with(ECONNREFUSED);
        }
    }
    return Allow{};
}

Reply Network::refuse(const Case& in, Scope& scope, const Peer& peer, const Descriptor& socket) {
    constexpr std::size_t most_corked = 256;
    const std::string entry = scope.record.spell(peer.text);
    const bool relative = peer.kind == Peer::Kind::path && entry.find_first_of("/~") != 0;
    Attempt attempt =
        in.actor.attempt(peer.text, is_udp(socket) ? "send" : in.trap.call->operation);
    attempt.ledger = attempt.connection = true;
    attempt.cause = Cause::no_rule;
    attempt.rule = scope.rules.network.origin.text;
    attempt.allow = {relative ? "./" + entry : entry};
    if (const auto host = hosts_.find({sys::process_of(in.pid()), peer.ip}); host != hosts_.end()) {
        attempt.host = host->second;
        attempt.allow = {fmt::format("{}:{}", attempt.host, peer.port)};
    }
    if (!is_udp(socket) || in.trap.call->name != "connect") {
        if (in.listener.is_waiting(in.call)) {
            scope.record.add(std::move(attempt), false, &in.actor);
        }
        return fail_with(EACCES);
    }
    // A UDP connect sends nothing, and programs use it to find their own address. The datagrams
    // that may follow name no address, so no filter can pick them out. The caller gets a socket
    // that keeps them, and they are reported when they are found in it.
    sys::Fd corked = corked_socket(in.trap.address, socket);
    if (!corked ||
        !in.listener.replace_descriptor(in.call, in.trap.socket, corked.get(), socket.flags)) {
        return fail_with(errno);
    }
    check_corked();
    corked_.push_back({std::move(corked), scope.weak_from_this(), std::move(attempt), in.actor});
    if (corked_.size() > most_corked) {
        corked_.pop_front();
    }
    return fail_with(0);
}

void Network::check_corked() {
    corked_.remove_if([](Corked& each) {
        const bool sent = holds_datagram(each.socket);
        if (const auto scope = each.scope.lock(); sent && scope) {
            scope->record.add(std::move(each.attempt), false, &each.actor);
        }
        return sent;
    });
}

} // namespace belljar::watch
