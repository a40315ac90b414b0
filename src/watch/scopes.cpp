#include "belljar/watch/scopes.hpp"

#include <algorithm>

namespace belljar::watch {
namespace {

bool is_alive(const sys::Process& process) {
    const auto now = sys::find_process(process.pid);
    return now && now->started == process.started;
}

} // namespace

Findings Scope::finish() {
    Findings findings = record.finish();
    append(findings.notes, judge.notes());
    append(findings.notes, findings.blocked.empty() ? Notes{} : peers.notes());
    findings.blind = !blind_to.empty();
    if (findings.blind) {
        findings.notes.push_back(
            {Severity::warning,
             fmt::format("The supervisor could not examine calls of {}, so it refused them, and "
                         "cannot tell whether one was a ledger write.",
                         blind_to)});
    }
    return findings;
}

std::shared_ptr<Scope> Scopes::of(Actor& actor) const {
    if (nested_.empty()) {
        return own_;
    }
    for (const sys::Process& ancestor : actor.thread().lineage) {
        for (const Nested& run : nested_) {
            if (run.keeper.pid == ancestor.pid && run.keeper.started == ancestor.started) {
                return run.scope;
            }
        }
    }
    return own_;
}

int Scopes::adopt(const Case& in, Handover handover) {
    nested_.remove_if([](Nested& run) { return !is_alive(run.owner) && !is_alive(run.keeper); });
    const std::vector<sys::Process>& lineage = in.actor.thread().lineage;
    if (handover.token.empty() || lineage.size() < 2) {
        return EINVAL;
    }
    const Context context{in.context.observers, in.context.caller, handover.test};
    const auto scope =
        std::make_shared<Scope>(std::move(handover.rules), in.pid(), in.scope.shared_from_this(),
                                context, in.inspector, in.workers);
    // The nested belljar is the keeper's parent, or with a janitor between them its grandparent.
    nested_.push_back(
        {handover.token, lineage[0], lineage[std::min<std::size_t>(2, lineage.size() - 1)], scope});

    // A filter cannot be widened, and a process tree has room for one.
    const auto warn_without = [&](plan::Trapped group, const char* loss) {
        if ((scope->rules.traps & ~own_->rules.traps & group) != 0) {
            scope->record.note(Severity::warning,
                               std::string(loss) +
                                   ": the outer belljar's supervisor does not see those calls.");
        }
    };
    warn_without(plan::lookups, "Listings show the real directories, and Go and static programs "
                                "read the real files, hidden ones too");
    warn_without(plan::sockets, "A datagram that sendmsg addresses is not examined");
    warn_without(plan::signals, "Signals can leave the run");
    return 0;
}

std::optional<Findings> Scopes::finish(std::string_view token) {
    const auto run = std::ranges::find(nested_, token, &Nested::token);
    if (run == nested_.end()) {
        return std::nullopt;
    }
    Findings findings = run->scope->finish();
    nested_.erase(run);
    return findings;
}

bool Scopes::is_nested_keeper(pid_t pid) const {
    return std::ranges::any_of(
        nested_, [&](const Nested& run) { return run.keeper.pid == pid && is_alive(run.keeper); });
}

} // namespace belljar::watch
