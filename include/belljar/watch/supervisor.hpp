#pragma once

#include "belljar/watch/lineage.hpp"
#include "belljar/watch/listener.hpp"
#include "belljar/watch/nesting.hpp"

#include <list>

namespace belljar::watch {

/// Answers the trapped calls of one process tree, and keeps count of those that it blocks.
class Supervisor {
public:
    /// Every process of the tree is beneath `root`. `observers` outlive this object.
    Supervisor(sys::Fd listener, pid_t root, Rules rules, const Observers& observers);

    int fd() const { return listener_.fd(); }

    /// Answers one call. Blocks unless fd() is readable.
    void serve();

    Findings finish();

private:
    /// One run's rules: the supervisor's own, or those of a belljar nested in it.
    struct Scope {
        Rulebook rulebook;
        Tally tally;
        sys::Process keeper; ///< The rules hold beneath this process.
        sys::Process owner;  ///< And are kept for as long as this one lives.
        std::string token;
    };

    void serve(const seccomp_notif& call, const Trap& trap);
    void talk(const seccomp_notif& call, const Trap& trap);
    int take_message(pid_t pid, std::string_view verb, std::string payload);
    int adopt(pid_t keeper, std::string_view message);
    bool is_nested_keeper(pid_t pid) const;
    int judge(const seccomp_notif& call, const Write& write);
    void observe(const Write& write);
    void refuse_unreadable(const seccomp_notif& call, int error);

    Listener listener_;
    pid_t root_;
    const Observers& observers_;
    View view_;
    TestNames tests_;
    std::list<Scope> scopes_; ///< Its own comes first.
    std::string unreadable_;  ///< A program whose calls could not be examined.
};

} // namespace belljar::watch
