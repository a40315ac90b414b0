#pragma once

#include "belljar/watch/lineage.hpp"
#include "belljar/watch/listener.hpp"
#include "belljar/watch/nesting.hpp"
#include "belljar/watch/scope.hpp"

#include <atomic>
#include <list>

namespace belljar::watch {

/// A supervisor that ran short of descriptors could not look at what a call names.
bool has_descriptors_to_spare();

/// What the supervisor knows of its run besides the rules. What it refers to lasts until stop().
struct Context {
    const Observers& observers;
    std::optional<std::string> test; ///< For writes that no process names a test for.
    const host::Caller* caller = nullptr;
};

/// Answers the trapped calls of one process tree, and keeps count of those that it blocks.
/// Its threads share it with its owner, because one of them may outlast the run.
class Supervisor : public std::enable_shared_from_this<Supervisor> {
public:
    /// How often attend() is worth calling. A call that takes longer has the others handed on.
    static constexpr std::chrono::duration<int, std::milli> patience{10};

    /// Every process of the tree is beneath `keeper`. `rules` are in use until stop().
    Supervisor(sys::Fd listener, pid_t keeper, const plan::Restrictions& rules,
               const Context& context);

    int fd() const { return listener_.fd(); }

    enum class Attended {
        by_thread, ///< It need not be attended to again for `patience`.
        here,      ///< No thread can be started, so this one has answered the call.
        failed,    ///< errno says why the listener does not work.
    };

    /// Call it when fd() is readable: it sees to it that the call is answered.
    Attended attend();

    void stop() { workers_.stop(); }
    /// Only after stop().
    Findings finish();

private:
    using Lineage = std::vector<sys::Process>;

    /// A belljar that runs inside this one.
    struct Nested {
        Handover handover;
        sys::Process keeper; ///< Its rules hold beneath this process.
        sys::Process owner;  ///< And are kept for as long as this one lives.
        std::optional<Scope> scope;
    };

    /// A UDP socket that was connected to an outsider, and the attempt that a datagram on it is.
    struct Corked {
        sys::Fd socket;
        Scope* scope = nullptr;
        Attempt attempt;
        Lineage lineage;
    };

    // supervisor.cpp
    bool serve();
    Read<void> examine(const seccomp_notif& call);
    void refuse_unexamined(const seccomp_notif& call, int error);
    void prepare_for_user(const seccomp_notif& call);
    std::vector<Scope*> scopes_of(pid_t pid);
    Read<void> look(const seccomp_notif& call, const Trap& trap);
    bool is_harmless(pid_t pid, const Trap& trap);
    Read<bool> judge(const seccomp_notif& call, const Trap& trap);

    // enforcing.cpp
    bool enforce(const seccomp_notif& call, const Write& write, const Descriptor& socket);
    void record(Scope& scope, Attempt& attempt, const Lineage& lineage, bool personal);
    void substitute(const seccomp_notif& call, const Write& write, bool hidden) const;
    void cork(const seccomp_notif& call, const Trap& trap, const Descriptor& like,
              std::vector<Corked> attempts);
    void check_corked();

    // observing.cpp
    void observe(const Write& write, const Descriptor& socket);
    FindAuthor author_of(pid_t pid);

    // protocol.cpp
    void talk(const seccomp_notif& call, const Trap& trap);
    int take_message(pid_t pid, std::string_view verb, std::string payload);
    int adopt(pid_t keeper, std::string_view message);
    bool is_nested_keeper(pid_t pid) const;

    Listener listener_;
    std::atomic<int> listener_error_ = 0;
    Workers workers_;
    pid_t keeper_;
    Context context_;
    Inspector inspector_;
    View view_;
    Sockets sockets_;
    TestNames tests_;
    Scope own_;
    std::list<Nested> nested_;
    std::list<Corked> corked_;
    std::string blind_to_; ///< Says which program's calls could not be examined, and why.
};

} // namespace belljar::watch
