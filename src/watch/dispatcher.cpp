#include "belljar/watch/dispatcher.hpp"

#include "belljar/host/privileges.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/watch/protocol.hpp"

#include <cstring>

namespace belljar::watch {
namespace {

/// Whether the call would have failed like this by itself, or its process has gone.
bool is_calls_own(int error) {
    return error == EFAULT || error == ENAMETOOLONG || error == ELOOP || error == EBADF ||
           error == ENOTDIR || error == ESRCH || error == ENOSYS || error == ENOENT ||
           error == EACCES;
}

Read<Reply> answer_file_call(const Case& in, Listings& listings) {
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
    return write.only_reads() ? answer_lookup(in, listings) : answer_write(in, write);
}

} // namespace

Dispatcher::Dispatcher(const Listener& listener, Workers& workers, pid_t keeper,
                       const plan::Restrictions& rules, Context context)
    : listener_(listener), workers_(workers), keeper_(keeper), context_(std::move(context)),
      host_root_(::open("/", O_PATH | O_CLOEXEC)), threads_(keeper, rules.project),
      scopes_(std::make_shared<Scope>(rules, keeper, nullptr, context_, inspector_, workers_)) {}

void Dispatcher::answer(const seccomp_notif& call) {
    Actor actor(static_cast<pid_t>(call.pid), threads_, tests_);
    // It is held here, since a nested run may end while the lock is released.
    const std::shared_ptr<Scope> scope = scopes_.of(actor);
    const auto examine = [&](const Trap& trap) -> Read<Reply> {
        if (auto earlier = undelivered_.take(actor.pid(), trap)) {
            return std::move(*earlier);
        }
        const bool unguarded =
            (scopes_.own().rules.traps & plan::truncation) != 0 && trap.only_truncates();
        Read<Reply> reply = dispatch({call, trap, actor, *scope, context_, listener_, inspector_,
                                      workers_, host_root_.get(), users_differ_, unguarded});
        if (unguarded && reply && std::holds_alternative<Allow>(*reply)) {
            return fail_with(EACCES);
        }
        return reply;
    };
    const Read<Trap> trap = decode(call, inspector_);
    Read<Reply> reply = trap.and_then(examine);
    // Each message of a sendmmsg is judged by itself.
    for (unsigned next = 1; reply && std::holds_alternative<Allow>(*reply) && next < trap->messages;
         ++next) {
        reply = decode(call, inspector_, next).and_then(examine);
    }
    if (!reply) {
        reply = answer_unexamined(call, reply.error(), actor, *scope);
    }
    if (!listener_.send(call, *reply) && trap) {
        undelivered_.keep(actor.pid(), *trap, std::move(*reply));
    }
}

/// Such a call is let through only if it can neither change nor reveal anything.
Reply Dispatcher::answer_unexamined(const seccomp_notif& call, int error, Actor& actor,
                                    Scope& scope) const {
    if (is_calls_own(error)) {
        return fail_with(error);
    }
    const std::string& program = actor.thread().program;
    if (only_looks(call) && !scope.shadow.hides()) {
        scope.record.note(Severity::gap,
                          program + " could not be examined, so it read the real files.");
        return Allow{};
    }
    for (Scope* each = &scope; each != nullptr; each = each->outer.get()) {
        if (each->blind_to.empty() && listener_.is_waiting(call)) {
            each->blind_to = fmt::format("{} ({})", program, std::strerror(error));
        }
    }
    return fail_with(error);
}

Read<Reply> Dispatcher::dispatch(const Case& in) {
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
        return answer_message(in, scopes_, network_, tests_);
    }
    if (trap.socket >= 0) {
        return network_.answer(in);
    }
    if (trap.action == Action::none || scopes_.is_nested_keeper(in.pid())) {
        return Allow{};
    }
    return trap.action == Action::look || trap.action == Action::read
               ? answer_lookup(in, listings_)
               : answer_file_call(in, listings_);
}

/// A process that takes another user's id must stay readable, and needs TMPDIR as it would /tmp.
void Dispatcher::prepare_for_user(const Case& in) {
    users_differ_ = true;
    if ((scopes_.own().rules.traps & plan::moves) != 0) {
        inspector_.remember(in.pid());
    }
    for (const Scope* scope = &in.scope; scope != nullptr; scope = scope->outer.get()) {
        const Location tmp{scope->shadow.root(), scope->rules.directories.tmp()};
        std::ignore =
            ::fchmodat(AT_FDCWD, tmp.whole().c_str(), S_ISVTX | ACCESSPERMS, AT_SYMLINK_NOFOLLOW);
    }
}

Findings Dispatcher::finish() {
    network_.check_corked();
    return scopes_.own().finish();
}

} // namespace belljar::watch
