#include "belljar/watch/supervisor.hpp"

#include "belljar/host/privileges.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/emulation.hpp"
#include "belljar/watch/protocol.hpp"

#include <algorithm>
#include <cstring>

namespace belljar::watch {
namespace {

constexpr int descriptors_needed = 20;

/// Whether the call would have failed like this by itself, or its process has gone.
bool is_calls_own(int error) {
    return error == EFAULT || error == ENAMETOOLONG || error == ELOOP || error == EBADF ||
           error == ENOTDIR || error == ESRCH || error == ENOSYS;
}

bool asks_to_write(const seccomp_notif& call, const Trap& trap) {
    return trap.call->name.find("access") != std::string_view::npos &&
           (call.data.args[trap.call->path + 1] & W_OK) != 0;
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
    : listener_(std::move(listener)), keeper_(keeper), context_(context),
      view_(keeper, inspector_, workers_), own_(rules, context.caller, context.test) {}

Supervisor::Attended Supervisor::attend() {
    const bool by_thread = workers_.attend([self = shared_from_this()] {
        while (self->listener_.await() && self->serve()) {
        }
    });
    if (!by_thread) {
        serve();
    }
    errno = listener_error_;
    return errno != 0 ? Attended::failed : by_thread ? Attended::by_thread : Attended::here;
}

/// Answers one call. Returns whether this thread is to take the next.
bool Supervisor::serve() {
    const auto call = listener_.receive();
    if (!call) {
        listener_error_ = errno == ENOENT || errno == EINTR ? 0 : errno;
        return listener_error_ == 0;
    }
    return workers_.answer([&] {
        if (const auto examined = examine(*call); !examined) {
            refuse_unexamined(*call, examined.error());
        }
    });
}

/// What cannot be examined is never let through.
void Supervisor::refuse_unexamined(const seccomp_notif& call, int error) {
    if (!is_calls_own(error) && blind_to_.empty() && listener_.is_waiting(call)) {
        blind_to_ = fmt::format("{} ({})", author_of(static_cast<pid_t>(call.pid))().program,
                                std::strerror(error));
    }
    listener_.answer(call, error);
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
    if (is_harmless(pid, *trap)) {
        listener_.allow(call);
        return {};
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
    if ((own_.rules().traps & plan::moves) != 0) {
        inspector_.remember(pid);
    }
    for (const Scope* scope : scopes_of(pid)) {
        std::ignore =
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

/// A call that changes no file. Only hidden files, observers and access(2) make it matter.
Read<void> Supervisor::look(const seccomp_notif& call, const Trap& trap) {
    const auto pid = static_cast<pid_t>(call.pid);
    const plan::Traps traps = own_.rules().traps;
    const bool moves = trap.call->kind == Kind::change_directory &&
                       inspector_.remembered_directory(pid) != nullptr;
    const bool asks = (traps & plan::queries) != 0 && asks_to_write(call, trap);
    const auto place =
        (traps & plan::reads) != 0 || moves || asks ? view_.locate(pid, trap.first) : Place{};
    const bool hides = (traps & plan::lookups) != 0;
    if (!place && hides) {
        return tl::unexpected<int>(place.error());
    }
    const std::vector<Scope*> scopes = hides || asks ? scopes_of(pid) : std::vector<Scope*>{};
    const auto is_hidden = [&](const Place& each) {
        return std::ranges::any_of(scopes,
                                   [&](const Scope* scope) { return scope->is_hidden(each); });
    };
    if (hides && is_hidden(*place)) {
        listener_.answer(call, ENOENT);
        return {};
    }
    if (asks && place && std::ranges::any_of(scopes, [&](const Scope* scope) {
            return scope->looks_read_only(*place);
        })) {
        listener_.answer(call, EROFS);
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

/// Most trapped calls only make or remove an entry that no rule concerns. They need no look at the
/// file, which is much of what judge() costs.
bool Supervisor::is_harmless(pid_t pid, const Trap& trap) {
    if (!trap.only_changes_entry() || !nested_.empty() || context_.observers.write) {
        return false;
    }
    const Place entry{view_.path_of_entry(pid, trap.first)};
    return !entry.path.empty() && own_.leaves_free(entry);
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
    view_.forget(*first, trap.action);
    if (kind == Kind::bind ? !first->exists : first->is(S_IFSOCK) && sockets_.has(first->path)) {
        sockets_.remember(kind == Kind::bind ? first->path : second->path);
    }
    // A handle reaches any file of a disk through any mount of it, so none is opened for writing.
    if (by_handle) {
        listener_.answer(call, EPERM);
    }
    return by_handle;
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
