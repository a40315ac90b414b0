#pragma once

#include "belljar/watch/address.hpp"
#include "belljar/watch/judge.hpp"
#include "belljar/watch/listener.hpp"
#include "belljar/watch/record.hpp"

namespace belljar::watch {

/// What the supervisor knows of its run besides the rules. What it refers to lasts until stop().
struct Context {
    const Observers& observers;
    const host::Caller& caller;
    std::optional<std::string> test; ///< For writes that no process names a test for.
    std::optional<uid_t> run_as;     ///< The command's id for the caller's user and group.
    /// Has the keeper put a real path in sight in an empty directory or an overlay, as it is now.
    std::function<void(const std::string& path)> show;
};

/// One run's rules, shadow and findings: the supervisor's own, or those of a belljar that is nested
/// in it. A call is judged by the innermost scope first. What that one lets be real goes to the
/// next.
struct Scope : std::enable_shared_from_this<Scope> {
    Scope(plan::Restrictions its_rules, pid_t keeper, std::shared_ptr<Scope> its_outer,
          const Context& context, const Inspector& inspector, Workers& workers)
        : rules(std::move(its_rules)), outer(std::move(its_outer)),
          shadow(rules, keeper,
                 outer ? std::shared_ptr<const Shadow>(outer, &outer->shadow) : nullptr,
                 static_cast<bool>(context.observers.write)),
          view(keeper, shadow, inspector, workers), judge(rules, context.caller),
          record(rules, context.test), peers(rules.reachable) {}

    /// Whether these calls may be trapped. In a nested run, that is the outer one's choice.
    bool traps(plan::Trapped group) const { return (rules.traps & group) != 0 || outer; }
    Findings finish();

    const plan::Restrictions rules;
    const std::shared_ptr<Scope> outer;
    Shadow shadow;
    View view;
    Judge judge;
    Record record;
    AllowedPeers peers;
    std::string blind_to; ///< The first program whose call could not be examined, and why.
};

template <class T> std::string bytes_of(const T& object) {
    return {reinterpret_cast<const char*>(&object), sizeof object};
}

/// One trapped call, and all that answering it may need.
struct Case {
    const seccomp_notif& call;
    const Trap& trap;
    Actor& actor;
    Scope& scope; ///< The innermost that the caller is in.
    const Context& context;
    const Listener& listener;
    Inspector& inspector;
    Workers& workers;
    int host_root = -1;
    bool users_differ = false; ///< Some process has changed its user or group.
    bool unguarded = false;    ///< The kernel would make this call on any file, so it must not.

    pid_t pid() const { return actor.pid(); }
    /// Writes into the caller's memory, and has the call return `result`.
    Read<Reply> put(std::uint64_t address, const std::string& bytes, std::size_t result) const {
        return inspector.write(pid(), address, bytes).map([&] {
            return Reply(Return{static_cast<std::int64_t>(result)});
        });
    }
    /// While the result lives, this thread has the caller's rights over files.
    std::optional<AsOwner> as_caller() const {
        return users_differ ? std::make_optional<AsOwner>(pid(), AsOwner::Ids::for_files)
                            : std::nullopt;
    }
};

} // namespace belljar::watch
