#include "belljar/watch/supervisor.hpp"

#include "belljar/host/privileges.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/emulation.hpp"
#include "belljar/watch/protocol.hpp"

#include <algorithm>
#include <cstring>

namespace belljar::watch {
namespace {

constexpr std::size_t most_corked = 8;
constexpr int descriptors_needed = 20;
constexpr std::size_t largest_copy = 64 << 20;

/// Whether the call would have failed like this by itself, or its process has gone.
bool is_calls_own(int error) {
    return error == EFAULT || error == ENAMETOOLONG || error == ELOOP || error == EBADF ||
           error == ENOTDIR || error == ESRCH || error == ENOSYS;
}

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

bool has_descriptors_to_spare() {
    const sys::Fd lowest(::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
    const bool enough = lowest && sys::Fd(::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC,
                                                  lowest.get() + descriptors_needed));
    errno = EMFILE;
    return enough;
}

Supervisor::Supervisor(sys::Fd listener, pid_t keeper, const plan::Restrictions& rules,
                       const Context& context)
    : listener_(std::move(listener)), keeper_(keeper), context_(context), view_(keeper, inspector_),
      own_(rules, context.caller, context.test) {}

bool Supervisor::serve() {
    const auto call = listener_.receive();
    if (!call) {
        return errno == ENOENT || errno == EINTR;
    }
    // What cannot be examined is never let through.
    if (const auto examined = examine(*call); !examined) {
        const int error = examined.error();
        if (!is_calls_own(error) && blind_to_.empty() && listener_.is_waiting(*call)) {
            blind_to_ = fmt::format("{} ({})", author_of(static_cast<pid_t>(call->pid))().program,
                                    std::strerror(error));
        }
        listener_.answer(*call, error);
    }
    return true;
}

/// Answers the call, unless it fails.
Read<void> Supervisor::examine(const seccomp_notif& call) {
    const auto pid = static_cast<pid_t>(call.pid);
    auto trap = decode(call, inspector_);
    if (!trap) {
        return tl::unexpected<int>(trap.error());
    }
    const Kind kind = trap->call->kind;
    if (kind == Kind::change_view) {
        view_.diverge();
    } else if (kind == Kind::change_user) {
        prepare_for_user(call);
    } else if (kind == Kind::signal) {
        signal_within(keeper_, call, *trap, listener_);
        return {};
    } else if (kind == Kind::undumpable && call.data.args[1] == 0 &&
               !host::has_capability(CAP_SYS_PTRACE)) {
        // The process stays readable; otherwise every write of its own would have to be refused.
        listener_.answer(call, 0);
        return {};
    }
    if (sys::is_within(trap->first.path, protocol::path)) {
        talk(call, *trap);
        return {};
    }
    if (trap->action == Action::look || trap->action == Action::read) {
        return look(call, *trap);
    }
    for (unsigned message = 1; !is_nested_keeper(pid); ++message) {
        const Read<bool> answered =
            trap.and_then([&](const Trap& each) { return judge(call, each); });
        if (!answered || *answered) {
            return answered.map([](bool) {});
        }
        if (message >= trap->messages) {
            break;
        }
        trap = decode(call, inspector_, message);
    }
    listener_.allow(call);
    return {};
}

/// A process that takes another user's id must stay readable, and needs TMPDIR as it would /tmp.
void Supervisor::prepare_for_user(const seccomp_notif& call) {
    const auto pid = static_cast<pid_t>(call.pid);
    if (!host::has_capability(CAP_SYS_PTRACE)) {
        inspector_.remember(pid);
    }
    for (const Scope* scope : scopes_of(pid)) {
        ::fchmodat(AT_FDCWD, (view_.root_of(pid) + scope->rules().directories.tmp()).c_str(),
                   S_ISVTX | ACCESSPERMS, AT_SYMLINK_NOFOLLOW);
    }
}

std::vector<Scope*> Supervisor::scopes_of(pid_t pid) {
    std::vector<Scope*> scopes{&own_};
    for (const sys::Process& ancestor : nested_.empty() ? Lineage{} : lineage_of(pid, keeper_)) {
        for (Nested& run : nested_) {
            if (run.keeper.pid == ancestor.pid && run.keeper.started == ancestor.started) {
                scopes.push_back(&*run.scope);
            }
        }
    }
    return scopes;
}

/// A call that changes no file. Only hidden files and observers make it matter.
Read<void> Supervisor::look(const seccomp_notif& call, const Trap& trap) {
    const auto pid = static_cast<pid_t>(call.pid);
    const plan::Traps traps = own_.rules().traps;
    const bool moves = trap.call->kind == Kind::change_directory &&
                       inspector_.remembered_directory(pid) != nullptr;
    const auto place =
        (traps & plan::reads) != 0 || moves ? view_.locate(pid, trap.first) : Place{};
    const bool hides = (traps & plan::lookups) != 0;
    if (!place && hides) {
        return tl::unexpected<int>(place.error());
    }
    const std::vector<Scope*> scopes = hides ? scopes_of(pid) : std::vector<Scope*>{};
    const auto is_hidden = [&](const Place& each) {
        return std::ranges::any_of(scopes,
                                   [&](const Scope* scope) { return scope->is_hidden(each); });
    };
    if (hides && is_hidden(*place)) {
        listener_.answer(call, ENOENT);
        return {};
    }
    if (trap.call->kind == Kind::list && std::ranges::any_of(scopes, [&](const Scope* scope) {
            return scope->rules().hidden.beneath(place->path) != nullptr;
        })) {
        return list_without(
            [&](std::string_view name) { return is_hidden({sys::join_path(place->path, name)}); },
            call, listener_, inspector_);
    }
    if (moves && (!place || place->is(S_IFDIR))) {
        inspector_.change_directory(pid, place ? place->path : "");
    }
    if (place && trap.action == Action::read && place->is(S_IFREG) && !place->path.empty() &&
        context_.observers.read) {
        context_.observers.read(place->path, author_of(pid));
    }
    listener_.allow(call);
    return {};
}

/// Returns whether it has answered the call. If not, the call may go on.
Read<bool> Supervisor::judge(const seccomp_notif& call, const Trap& trap) {
    const auto pid = static_cast<pid_t>(call.pid);
    const Kind kind = trap.call->kind;
    const bool by_handle = kind == Kind::open_handle;
    const bool names_file =
        trap.action != Action::none && (trap.action != Action::send || !trap.first.path.empty());
    const auto first =
        by_handle ? view_.locate_handle(pid, static_cast<int>(call.data.args[0]), call.data.args[1])
        : names_file ? view_.locate(pid, trap.first)
                     : Place{};
    const auto second = trap.second.path.empty() ? Place{} : view_.locate(pid, trap.second);
    const bool follows_sockets =
        trap.socket >= 0 &&
        (trap.action == Action::send || kind == Kind::bind || kind == Kind::listen) &&
        ((own_.rules().traps & plan::sockets) != 0 || !nested_.empty());
    const auto socket = follows_sockets ? describe_descriptor(pid, trap.socket) : Descriptor{};
    if (!first || !second || !socket) {
        return tl::unexpected<int>(!first    ? first.error()
                                   : !second ? second.error()
                                             : socket.error());
    }
    if (kind == Kind::bind && context_.observers.bind) {
        const std::uint16_t port = Peer::from(trap.address, "").port;
        if (const int error = port == 0 ? 0 : context_.observers.bind(port)) {
            listener_.answer(call, error);
            return true;
        }
    }
    if (follows_sockets && (trap.action != Action::send || socket->protocol.starts_with("UDP"))) {
        sockets_.remember(pid, trap.socket, *socket);
    }
    if (trap.action != Action::none &&
        enforce(call, {pid, trap, *first, *second, &view_}, *socket)) {
        return true;
    }
    if (kind == Kind::bind ? !first->exists : first->is(S_IFSOCK) && sockets_.has(first->path)) {
        sockets_.remember(kind == Kind::bind ? first->path : second->path);
    }
    // A handle reaches any file of a disk through any mount of it, so none is opened for writing.
    if (by_handle) {
        listener_.answer(call, EPERM);
    }
    return by_handle;
}

bool Supervisor::enforce(const seccomp_notif& call, const Write& write, const Descriptor& socket) {
    int error = 0;
    bool throwaway = true; // Unless some scope insists on its error.
    bool blocked = false;
    bool hidden = false;
    std::vector<Corked> corked;
    for (Scope* scope : scopes_of(write.pid)) {
        Verdict verdict = scope->judge(write);
        if (verdict.error == 0 && write.trap.action == Action::send) {
            verdict = scope->judge(write, Peer::from(write.trap.address, write.first.path), socket,
                                   sockets_);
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

Findings Supervisor::finish() {
    check_corked();
    Findings findings = own_.finish();
    findings.blind = !blind_to_.empty();
    if (findings.blind) {
        findings.notes.push_back(
            {Severity::warning,
             fmt::format("The supervisor could not examine calls of {}, so it refused them, and "
                         "cannot tell whether one was a ledger write.",
                         blind_to_)});
    }
    return findings;
}

} // namespace belljar::watch
