// The supervisor's side of protocol.hpp.

#include "belljar/watch/protocol.hpp"

#include "belljar/sys/path.hpp"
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

Read<Reply> Supervisor::talk(const Case& in) {
    const Trap& trap = in.trap;
    const pid_t pid = in.pid();
    const std::string& path = trap.first.path;
    if (trap.call->kind == Kind::set_attribute && trap.value(2) <= largest_message) {
        return inspector_.read_string(pid, trap.value()).and_then([&](const std::string& verb) {
            if (verb == protocol::where) {
                return Lookups::answer_where(in, trap.value(1));
            }
            return inspector_.read(pid, trap.value(1), trap.value(2))
                .map([&](const std::string& payload) {
                    return fail_with(take_message(in, sys::process_of(pid), verb, payload));
                });
        });
    }
    if (trap.action == Action::make && path != protocol::path) {
        const std::string text =
            path.substr(std::strlen(protocol::path) + 1) + (trap.first.slash ? "/" : "");
        const std::size_t slash = text.find('/');
        const std::string payload = slash == std::string::npos ? "" : text.substr(slash + 1);
        return fail_with(take_message(in, pid, text.substr(0, slash), payload));
    }
    if (trap.action != Action::open) {
        return fail_with(ENOTDIR);
    }
    network_.check_corked();
    if (path == protocol::path) {
        return give_text(tests_.take_unread(pid));
    }
    if (sys::base_name(path) == protocol::hello) {
        return give_text(in.scope.rules.directories.tmp());
    }
    const auto run = std::ranges::find(nested_, sys::base_name(path), &Nested::token);
    if (run == nested_.end()) {
        return fail_with(ENOTDIR);
    }
    Findings findings = run->scope->finish();
    findings.blind = !blind_to_.empty();
    network_.forget(*run->scope);
    nested_.erase(run);
    return give_text(encode(findings));
}

int Supervisor::take_message(const Case& in, pid_t pid, std::string_view verb,
                             std::string_view payload) {
    network_.check_corked();
    if (verb == protocol::test || verb == protocol::set_up) {
        Announcement said = Announcement::parse(payload);
        for (Scope* scope = &in.scope; scope != nullptr && !payload.empty();
             scope = scope->outer.get()) {
            scope->record.running(said.test.name);
            scope->record.running(said.test.former);
        }
        tests_.set(pid, std::move(said), verb == protocol::set_up || payload.empty());
        return tests_.has_unread(pid) ? EROFS : 0;
    }
    if (verb == protocol::skip) {
        const Announcement said = Announcement::parse(payload);
        for (Scope* scope = &in.scope; scope != nullptr; scope = scope->outer.get()) {
            scope->record.skipped(said.test.name);
            scope->record.skipped(said.test.former);
        }
        return 0;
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
        if (gone) {
            network_.forget(*run.scope);
        }
        return gone;
    });
    auto handover = decode_handover(message);
    const std::vector<sys::Process> lineage = lineage_of(keeper, keeper_);
    if (!handover || handover->token.empty() || lineage.size() < 2) {
        return EINVAL;
    }
    // The nested belljar is the keeper's parent, or with a janitor between them its grandparent.
    const Context context{context_.observers, context_.caller, handover->test};
    const auto scope = std::make_shared<Scope>(std::move(handover->rules), keeper, scope_of(keeper),
                                               context, inspector_, workers_);
    nested_.push_back({handover->token, lineage[0],
                       lineage[std::min<std::size_t>(2, lineage.size() - 1)], scope});

    // A filter cannot be widened, and a process tree has room for one.
    const auto warn_without = [&](plan::Trapped group, const char* loss) {
        if ((scope->rules.traps & ~own_->rules.traps & group) != 0) {
            scope->record.note(Severity::warning,
                               std::string(loss) +
                                   ": the outer belljar's supervisor does not see those calls.");
        }
    };
    warn_without(plan::lookups, "Go and static programs read the real files, hidden ones too");
    warn_without(plan::sockets, "A datagram that sendmsg addresses is not examined");
    warn_without(plan::signals, "Signals can leave the run");
    return 0;
}

/// A nested keeper builds its sandbox in memory, under names that may be those of ledgers.
bool Supervisor::is_nested_keeper(pid_t pid) const {
    return std::ranges::any_of(
        nested_, [&](const Nested& run) { return run.keeper.pid == pid && is_alive(run.keeper); });
}

} // namespace belljar::watch
