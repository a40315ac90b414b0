// The supervisor's side of protocol.hpp.

#include "belljar/watch/protocol.hpp"

#include "belljar/watch/supervisor.hpp"

#include <algorithm>
#include <cstring>

namespace belljar::watch {
namespace {

constexpr std::size_t largest_message = 128 << 20;

bool is_alive(const sys::Process& process) {
    const auto now = sys::find_process(process.pid);
    return now && now->started == process.started;
}

} // namespace

void Supervisor::talk(const seccomp_notif& call, const Trap& trap) {
    const auto pid = static_cast<pid_t>(call.pid);
    const std::string& path = trap.first.path;
    check_corked();
    if (trap.call->kind == Kind::set_attribute && call.data.args[3] <= largest_message) {
        const auto verb = inspector_.read_string(pid, call.data.args[1]);
        auto payload = inspector_.read(pid, call.data.args[2], call.data.args[3]);
        return listener_.answer(
            call, verb && payload ? take_message(sys::process_of(pid), *verb, std::move(*payload))
                                  : EFAULT);
    }
    if (trap.action == Action::make && path != protocol::path) {
        const std::string text = path.substr(std::strlen(protocol::path) + 1);
        const std::size_t slash = text.find('/');
        const std::string payload = slash == std::string::npos ? "" : text.substr(slash + 1);
        return listener_.answer(call, take_message(pid, text.substr(0, slash), payload));
    }
    if (trap.action == Action::open && path == protocol::path) {
        return listener_.answer_with_file(call, tests_.take_unread(pid), O_RDWR | O_CLOEXEC);
    }
    const auto run = std::ranges::find(nested_, sys::base_name(path), [](const Nested& each) {
        return std::string_view(each.handover.token);
    });
    if (trap.action != Action::open || run == nested_.end()) {
        return listener_.answer(call, ENOTDIR);
    }
    Findings findings = run->scope->finish();
    findings.blind = !blind_to_.empty();
    listener_.answer_with_file(call, encode(findings), O_RDWR | O_CLOEXEC);
    corked_.remove_if([&](const Corked& each) { return each.scope == &*run->scope; });
    nested_.erase(run);
}

int Supervisor::take_message(pid_t pid, std::string_view verb, std::string payload) {
    if (verb == protocol::test || verb == protocol::set_up) {
        for (Scope* scope : payload.empty() ? std::vector<Scope*>{} : scopes_of(pid)) {
            scope->running(payload);
        }
        const bool shared = verb == protocol::set_up || payload.empty();
        tests_.set(pid, std::move(payload), shared);
        return tests_.has_unread(pid) ? EROFS : 0;
    }
    if (verb == protocol::check) {
        return tests_.has_unread(pid) ? EROFS : 0;
    }
    if (verb == protocol::adopt) {
        return adopt(pid, payload);
    }
    return verb == protocol::hello ? 0 : EINVAL;
}

int Supervisor::adopt(pid_t keeper, std::string_view message) {
    nested_.remove_if([&](Nested& run) {
        const bool gone = !is_alive(run.owner) && !is_alive(run.keeper);
        corked_.remove_if([&](const Corked& each) { return gone && each.scope == &*run.scope; });
        return gone;
    });
    auto handover = decode_handover(message);
    const Lineage lineage = lineage_of(keeper, keeper_);
    if (!handover || handover->token.empty() || lineage.size() < 2) {
        return EINVAL;
    }
    // The nested belljar is the keeper's parent, or with a janitor between them its grandparent.
    Nested& run = nested_.emplace_back();
    run.handover = std::move(*handover);
    run.keeper = lineage[0];
    run.owner = lineage[std::min<std::size_t>(2, lineage.size() - 1)];
    run.scope.emplace(run.handover.rules, context_.caller, run.handover.test);

    // A filter cannot be widened, and a process tree has room for one.
    const plan::Traps lacking = run.handover.rules.traps & ~own_.rules().traps;
    if ((lacking & plan::lookups) != 0) {
        run.scope->warn(
            "Hidden files can be read: the outer belljar's supervisor does not see reads.");
    }
    if ((lacking & plan::sockets) != 0) {
        run.scope->warn("A datagram that sendmsg addresses is not examined: the outer belljar's "
                        "supervisor does not see that call.");
    }
    if ((lacking & plan::signals) != 0) {
        run.scope->warn(
            "Signals can leave the run: the outer belljar's supervisor does not see them.");
    }
    return 0;
}

/// A nested keeper builds its sandbox in memory, under names that may be those of ledgers.
bool Supervisor::is_nested_keeper(pid_t pid) const {
    return std::ranges::any_of(
        nested_, [&](const Nested& run) { return run.keeper.pid == pid && is_alive(run.keeper); });
}

} // namespace belljar::watch
