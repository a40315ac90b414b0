#include "belljar/watch/supervisor.hpp"

#include "belljar/host/privileges.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/protocol.hpp"

#include <algorithm>
#include <cstring>

namespace belljar::watch {
namespace {

constexpr std::size_t largest_message = 16 << 20;

bool same_process(const sys::Process& a, const sys::Process& b) {
    return a.pid == b.pid && a.started == b.started;
}

bool is_alive(const sys::Process& process) {
    const auto now = sys::find_process(process.pid);
    return now && same_process(*now, process);
}

} // namespace

Supervisor::Supervisor(sys::Fd listener, pid_t root, Rules rules, const Observers& observers)
    : listener_(std::move(listener)), root_(root), observers_(observers) {
    scopes_.push_back({Rulebook(std::move(rules))});
}

void Supervisor::serve() {
    const auto call = listener_.receive();
    if (!call) {
        return;
    }
    if (const auto trap = decode(*call)) {
        serve(*call, *trap);
    } else {
        refuse_unreadable(*call, trap.error());
    }
}

void Supervisor::serve(const seccomp_notif& call, const Trap& trap) {
    const auto pid = static_cast<pid_t>(call.pid);
    if (trap.call->kind == Kind::change_view) {
        view_.diverge();
    }
    if (trap.call->kind == Kind::hide && call.data.args[1] == 0 &&
        !host::has_capability(CAP_SYS_PTRACE)) {
        // The process stays readable; otherwise every write of its own would have to be refused.
        return listener_.answer(call, 0);
    }
    if (const int error = trap.port != 0 && observers_.bind ? observers_.bind(trap.port) : 0) {
        return listener_.answer(call, error);
    }
    if (sys::is_within(trap.first.path, protocol::door)) {
        return talk(call, trap);
    }
    if (trap.action == Action::none || is_nested_keeper(pid)) {
        return listener_.allow(call);
    }
    const auto first = view_.locate(pid, trap.first);
    const auto second = trap.second.path.empty() ? Place{} : view_.locate(pid, trap.second);
    if (!first || !second) {
        return refuse_unreadable(call, first ? second.error() : first.error());
    }
    const int error = judge(call, {pid, trap, *first, *second, view_.shared()});
    return error == 0 ? listener_.allow(call) : listener_.answer(call, error);
}

/// What cannot be examined is never let through.
void Supervisor::refuse_unreadable(const seccomp_notif& call, int error) {
    if (error == EPERM && unreadable_.empty() && listener_.is_waiting(call)) {
        unreadable_ = sys::find_process(static_cast<pid_t>(call.pid))
                          .value_or(sys::Process{.name = "?"})
                          .name;
    }
    listener_.answer(call, error);
}

int Supervisor::judge(const seccomp_notif& call, const Write& write) {
    int error = 0;
    bool blocked = false;
    std::optional<std::vector<sys::Process>> lineage;
    for (Scope& scope : scopes_) {
        Verdict verdict = scope.rulebook.judge(write);
        const bool report =
            !verdict.path.empty() && (verdict.ledger || scope.tally.has_room(false));
        const bool nested = &scope != &scopes_.front();
        if (!lineage && (report || (nested && verdict.error != 0))) {
            lineage = tests_.empty() && scopes_.size() == 1 ? std::vector<sys::Process>{}
                                                            : lineage_of(write.pid, root_);
        }
        if (nested &&
            (!lineage || std::none_of(lineage->begin(), lineage->end(), [&](const auto& each) {
                return same_process(each, scope.keeper);
            }))) {
            continue;
        }
        error = error != 0 ? error : verdict.error;
        blocked = blocked || !verdict.path.empty();
        if (!report) {
            continue;
        }
        Attempt attempt{std::move(verdict.path), std::string(write.operation()), verdict.ledger};
        attempt.rule = std::move(verdict.rule);
        attempt.test = tests_.find(*lineage);
        name_program(attempt, write.pid);
        if (!listener_.is_waiting(call)) {
            return error;
        }
        const Rules& rules = scope.rulebook.rules();
        attempt.fails_run = attempt.ledger && rules.ledger_writes_fail;
        if (attempt.fails_run) {
            tests_.tell(*lineage, describe(attempt, rules.project) + '\n');
        }
        scope.tally.add(std::move(attempt));
    }
    if (error == 0 && !blocked && observers_.write) {
        observe(write);
    }
    return error;
}

void Supervisor::observe(const Write& write) {
    const Action action = write.trap.action;
    if (action == Action::send || write.futile() != 0 || write.only_reads()) {
        return;
    }
    const auto test = [&] {
        return tests_.empty() ? std::nullopt : tests_.find(lineage_of(write.pid, root_));
    };
    for (const Place* place : {&write.first, &write.second}) {
        const bool unchanged = place == &write.first && action == Action::link;
        const bool channel = place->is(S_IFCHR) || place->is(S_IFIFO) || place->reopened ||
                             (action == Action::open && place->is(S_IFDIR));
        if (!place->path.empty() && !unchanged && !channel) {
            const bool moved_away = place == &write.first && action == Action::rename;
            observers_.write(place->path, moved_away ? "unlink" : write.operation(), test);
        }
    }
}

void Supervisor::talk(const seccomp_notif& call, const Trap& trap) {
    const auto pid = static_cast<pid_t>(call.pid);
    if (trap.call->kind == Kind::set_attribute && call.data.args[3] <= largest_message) {
        const auto verb = read_string(pid, call.data.args[1]);
        auto payload = read_bytes(pid, call.data.args[2], call.data.args[3]);
        return listener_.answer(
            call, verb && payload ? take_message(pid, *verb, std::move(*payload)) : EFAULT);
    }
    if (trap.action == Action::make && trap.first.path != protocol::door) {
        const std::string text = trap.first.path.substr(std::strlen(protocol::door) + 1);
        const std::size_t slash = text.find('/');
        const std::string payload = slash == std::string::npos ? "" : text.substr(slash + 1);
        return listener_.answer(call, take_message(pid, text.substr(0, slash), payload));
    }
    if (trap.action == Action::open && trap.first.path == protocol::door) {
        return listener_.answer_with_file(call, tests_.take_news(pid));
    }
    const auto scope =
        std::find_if(std::next(scopes_.begin()), scopes_.end(), [&](const Scope& each) {
            return each.token == sys::base_name(trap.first.path);
        });
    if (trap.action != Action::open || scope == scopes_.end()) {
        return listener_.answer(call, ENOTDIR);
    }
    listener_.answer_with_file(call, encode(scope->tally.take()));
    scopes_.erase(scope);
}

int Supervisor::take_message(pid_t pid, std::string_view verb, std::string payload) {
    if (verb == protocol::test) {
        tests_.set(pid, std::move(payload));
        return 0;
    }
    if (verb == protocol::check) {
        return tests_.has_news(pid) ? EROFS : 0;
    }
    if (verb == protocol::adopt) {
        return adopt(pid, payload);
    }
    return verb == protocol::hello ? 0 : EINVAL;
}

int Supervisor::adopt(pid_t keeper, std::string_view message) {
    scopes_.remove_if([](const Scope& scope) {
        return !scope.token.empty() && !is_alive(scope.owner) && !is_alive(scope.keeper);
    });
    auto handover = decode_handover(message);
    const auto lineage = lineage_of(keeper, root_);
    if (!handover || handover->token.empty() || lineage.size() < 2) {
        return EINVAL;
    }
    scopes_.push_back(
        {Rulebook(std::move(handover->rules)), {}, lineage[0], lineage[1], handover->token});
    return 0;
}

/// A nested keeper builds its sandbox in memory, under names that may be those of ledgers.
bool Supervisor::is_nested_keeper(pid_t pid) const {
    return std::any_of(scopes_.begin(), scopes_.end(), [&](const Scope& scope) {
        return scope.keeper.pid == pid && is_alive(scope.keeper);
    });
}

Findings Supervisor::finish() {
    Findings findings = scopes_.front().tally.take();
    if (!unreadable_.empty()) {
        findings.notes.push_back(
            {Severity::warning,
             fmt::format("The supervisor may not read the memory of {}, so all its writes were "
                         "refused, and none is reported; it changed its user or cannot be traced.",
                         unreadable_)});
    }
    return findings;
}

} // namespace belljar::watch
