// What the supervisor does about the verdicts on a call.

#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/supervisor.hpp"

namespace belljar::watch {
namespace {

constexpr std::size_t most_corked = 8;
constexpr std::size_t largest_copy = 64 << 20;

/// What a test's own output says of a write that fails it.
std::string line_for_test(const Attempt& attempt, const std::string& project) {
    const bool connects = attempt.is_connection();
    return fmt::format(
        "{}{}\n", describe(attempt, project),
        attempt.allow.empty()
            ? ""
            : fmt::format("; to allow it, put {} under [{}]",
                          allowing_line(connects ? "connect" : "write", attempt.allow),
                          connects ? "run" : "paths"));
}

} // namespace

/// Returns whether it has answered the call.
bool Supervisor::enforce(const seccomp_notif& call, const Write& write, const Descriptor& socket) {
    int error = 0;
    bool throwaway = true; // Unless some scope insists on its error.
    bool blocked = false;
    bool hidden = false;
    std::vector<Corked> corked;
    const std::vector<Scope*> scopes = scopes_of(write.pid);
    // A nested run's scope could end while the lock is released.
    Workers* const workers = scopes.size() == 1 ? &workers_ : nullptr;
    for (Scope* scope : scopes) {
        Verdict verdict = scope->judge(write);
        if (verdict.error == 0 && write.trap.action == Action::send) {
            verdict = scope->judge(write, Peer::from(write.trap.address, write.first.path), socket,
                                   sockets_, workers);
        }
        blocked = blocked || !verdict.path.empty();
        if (!verdict.path.empty() && scope->wants(verdict)) {
            const Lineage lineage = tests_.empty() ? Lineage{} : lineage_of(write.pid, keeper_);
            Attempt attempt{.path = verdict.path,
                            .operation = std::string(write.operation()),
                            .ledger = verdict.ledger,
                            .rule = verdict.rule,
                            .test = tests_.find(lineage),
                            .allow = verdict.allow};
            name_program(attempt, write.pid);
            if (verdict.throwaway) {
                attempt.operation = "send";
                corked.push_back({{}, scope, attempt, lineage});
            } else if (listener_.is_waiting(call)) {
                record(*scope, attempt, lineage, verdict.personal);
                verdict.throwaway = attempt.known && write.trap.action == Action::open;
            }
        }
        hidden = hidden || (verdict.throwaway && scope->is_hidden(write.first));
        throwaway = throwaway && (verdict.throwaway || verdict.error == 0);
        error = error != 0 ? error : verdict.error;
    }
    if (error == 0) {
        if (!blocked) {
            observe(write, socket);
        }
        return false;
    }
    if (!throwaway) {
        listener_.answer(call, error);
    } else if (corked.empty()) {
        substitute(call, write, hidden);
    } else {
        cork(call, write.trap, socket, std::move(corked));
    }
    return true;
}

void Supervisor::record(Scope& scope, Attempt& attempt, const Lineage& lineage, bool personal) {
    scope.record(attempt, personal);
    if (attempt.fails_run) {
        tests_.tell(lineage, line_for_test(attempt, scope.rules().project));
    }
}

/// Answers an open with a throwaway file. One that can be read starts as a copy of the real one.
void Supervisor::substitute(const seccomp_notif& call, const Write& write, bool hidden) const {
    const auto flags = static_cast<int>(write.trap.flags);
    const bool copies =
        !hidden && write.first.is(S_IFREG) && (flags & (O_ACCMODE | O_TRUNC)) == O_RDWR;
    const auto content =
        copies ? sys::read_file(write.from_outside(write.first.path), largest_copy) : "";
    return content ? listener_.answer_with_file(call, *content, flags)
                   : listener_.answer(call, EROFS);
}

/// A UDP connect sends nothing, and programs use it to find their own address. The datagrams that
/// may follow name no address, so no filter can pick them out. The caller gets a socket that keeps
/// them, and they are reported when they are found in it.
void Supervisor::cork(const seccomp_notif& call, const Trap& trap, const Descriptor& like,
                      std::vector<Corked> attempts) {
    const sys::Fd socket = corked_socket(trap.address, like);
    if (!socket || !listener_.replace_descriptor(call, trap.socket, socket.get(), like.flags)) {
        return listener_.answer(call, errno);
    }
    check_corked();
    for (Corked& each : attempts) {
        each.socket.reset(::fcntl(socket.get(), F_DUPFD_CLOEXEC, 0));
        corked_.push_back(std::move(each));
    }
    while (corked_.size() > most_corked) {
        corked_.pop_front();
    }
    listener_.answer(call, 0);
}

void Supervisor::check_corked() {
    corked_.remove_if([&](Corked& each) {
        const bool sent = holds_datagram(each.socket);
        if (sent) {
            record(*each.scope, each.attempt, each.lineage, false);
        }
        return sent;
    });
}

} // namespace belljar::watch
