#include "belljar/watch/supervisor.hpp"

#include "belljar/host/privileges.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/protocol.hpp"

#include <algorithm>
#include <cstring>

namespace belljar::watch {
namespace {

constexpr int descriptors_needed = 20;

/// Whether the call would have failed like this by itself, or its process has gone.
bool is_calls_own(int error) {
    return error == EFAULT || error == ENAMETOOLONG || error == ELOOP || error == EBADF ||
           error == ENOTDIR || error == ESRCH || error == ENOSYS || error == ENOENT ||
           error == EACCES;
}

/// What tells a call from the next, but not from its repeat.
std::string identity_of(const Trap& trap) {
    return fmt::format("{1}{0}{2}{0}{3}{0}{4}", '\0', trap.call->name, trap.first.directory,
                       trap.first.path, trap.second.path);
}

Read<Reply> answer_file_call(const Case& in, Lookups& lookups) {
    const Trap& trap = in.trap;
    const View& view = in.scope.view;
    if (trap.call->kind == Kind::open_handle) {
        // A handle reaches any file of a disk through any mount of it, so none is opened for
        // writing.
        const auto place =
            view.locate_handle(in.pid(), static_cast<int>(trap.arguments[0]), trap.arguments[1]);
        if (place && place->is(S_IFREG) && !place->path.empty() &&
            std::holds_alternative<plan::Refused>(
                in.scope.judge.decide(*place, plan::Shape::file))) {
            return answer_write(in, {in.pid(), trap, *place, {}});
        }
        return fail_with(EPERM);
    }
    const auto first = view.locate(in.pid(), trap.first);
    const auto second = trap.second.path.empty() ? Place{} : view.locate(in.pid(), trap.second);
    if (!first || !second) {
        return tl::unexpected<int>(first ? second.error() : first.error());
    }
    const Write write{in.pid(), trap, *first, *second};
    return write.only_reads() ? lookups.answer(in) : answer_write(in, write);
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
                       Context context)
    : listener_(std::move(listener)), keeper_(keeper), context_(std::move(context)),
      host_root_(::open("/", O_PATH | O_CLOEXEC)), tests_(rules.project),
      own_(std::make_shared<Scope>(rules, keeper, nullptr, context_, inspector_, workers_)) {}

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
    return workers_.answer([&] { answer(*call); });
}

void Supervisor::answer(const seccomp_notif& call) {
    const auto pid = static_cast<pid_t>(call.pid);
    Actor actor(pid, keeper_, tests_);
    // It is held here, since a nested run may end while the lock is released.
    const std::shared_ptr<Scope> scope = scope_of(pid);
    auto earlier = undelivered_.extract(pid);
    std::string identity;
    Read<Reply> reply = Allow{};
    // Each message of a sendmmsg is judged by itself.
    for (unsigned message = 0, messages = 1;
         message < messages && reply && std::holds_alternative<Allow>(*reply); ++message) {
        reply = decode(call, inspector_, message).and_then([&](const Trap& trap) -> Read<Reply> {
            messages = trap.messages;
            if (trap.action >= Action::open && trap.action <= Action::link) {
                identity = identity_of(trap);
            }
            if (earlier && earlier.mapped().call == identity) {
                return std::move(earlier.mapped().reply);
            }
            return dispatch({call, trap, actor, *scope, context_, listener_, inspector_, workers_,
                             host_root_.get(), users_differ_});
        });
    }
    // What cannot be examined is let through only if it can neither change nor reveal anything.
    if (!reply && !is_calls_own(reply.error()) && only_looks(call) && !scope->shadow.hides()) {
        scope->record.note(Severity::gap,
                           fmt::format("{} could not be examined, so it read the real files.",
                                       actor.attempt("", "").program));
        reply = Allow{};
    } else if (!reply) {
        const int error = reply.error();
        if (!is_calls_own(error) && blind_to_.empty() && listener_.is_waiting(call)) {
            blind_to_ = fmt::format("{} ({})", actor.attempt("", "").program, std::strerror(error));
        }
        reply = fail_with(error);
    }
    if (listener_.send(call, *reply) || identity.empty() || std::holds_alternative<Allow>(*reply)) {
        return;
    }
    if (const auto* result = std::get_if<Return>(&*reply);
        result == nullptr || result->value >= 0) {
        std::erase_if(undelivered_,
                      [](const auto& each) { return !sys::find_process(each.first); });
        undelivered_[pid] = {std::move(identity), std::move(*reply)};
    }
}

Read<Reply> Supervisor::dispatch(const Case& in) {
    const Trap& trap = in.trap;
    switch (trap.call->kind) {
    case Kind::change_view:
        for (Scope* scope = &in.scope; scope != nullptr; scope = scope->outer.get()) {
            scope->view.diverge();
        }
        return Allow{};
    case Kind::change_user: prepare_for_user(in); return Allow{};
    case Kind::signal: return answer_signal(in, keeper_);
    case Kind::undumpable:
        // The process stays readable; otherwise every write of its own would have to be refused.
        return trap.arguments[1] == 0 && !host::has_capability(CAP_SYS_PTRACE) ? fail_with(0)
                                                                               : Allow{};
    default: break;
    }
    if (sys::is_within(trap.first.path, protocol::path)) {
        return talk(in);
    }
    if (trap.socket >= 0) {
        return network_.answer(in);
    }
    if (trap.action == Action::none || is_nested_keeper(in.pid())) {
        return Allow{};
    }
    return trap.action == Action::look || trap.action == Action::read
               ? lookups_.answer(in)
               : answer_file_call(in, lookups_);
}

/// A process that takes another user's id must stay readable, and needs TMPDIR as it would /tmp.
void Supervisor::prepare_for_user(const Case& in) {
    users_differ_ = true;
    if ((own_->rules.traps & plan::moves) != 0) {
        inspector_.remember(in.pid());
    }
    for (const Scope* scope = &in.scope; scope != nullptr; scope = scope->outer.get()) {
        const Location tmp{scope->shadow.root(), scope->rules.directories.tmp()};
        std::ignore =
            ::fchmodat(AT_FDCWD, tmp.whole().c_str(), S_ISVTX | ACCESSPERMS, AT_SYMLINK_NOFOLLOW);
    }
}

std::shared_ptr<Scope> Supervisor::scope_of(pid_t pid) const {
    for (const sys::Process& ancestor :
         nested_.empty() ? std::vector<sys::Process>{} : lineage_of(pid, keeper_)) {
        for (const Nested& run : nested_) {
            if (run.keeper.pid == ancestor.pid && run.keeper.started == ancestor.started) {
                return run.scope;
            }
        }
    }
    return own_;
}

Findings Supervisor::finish() {
    network_.check_corked();
    Findings findings = own_->finish();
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
