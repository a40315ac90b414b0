#pragma once

#include "belljar/watch/answers.hpp"
#include "belljar/watch/nesting.hpp"
#include "belljar/watch/network.hpp"

#include <atomic>
#include <list>

namespace belljar::watch {

/// A supervisor that ran short of descriptors could not look at what a call names.
bool has_descriptors_to_spare();

/// Takes the trapped calls of one process tree, finds who is to answer each, and delivers the
/// answer. Its threads share it with its owner, because one of them may outlast the run.
class Supervisor : public std::enable_shared_from_this<Supervisor> {
public:
    /// How often attend() is worth calling. A call that takes longer has the others handed on.
    static constexpr std::chrono::duration<int, std::milli> patience{10};

    /// Every process of the tree is beneath `keeper`.
    Supervisor(sys::Fd listener, pid_t keeper, const plan::Restrictions& rules, Context context);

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
    /// A belljar that runs inside this one.
    struct Nested {
        std::string token;
        sys::Process keeper; ///< Its rules hold beneath this process.
        sys::Process owner;  ///< And are kept for as long as this one lives.
        std::shared_ptr<Scope> scope;
    };

    /// Before Linux 5.19 a signal can cancel a call that has been carried out. Its result is kept
    /// for the repeat, which would otherwise fail with EEXIST or the like.
    struct Undelivered {
        std::string call;
        Reply reply;
    };

    // supervisor.cpp
    bool serve();
    void answer(const seccomp_notif& call);
    Read<Reply> dispatch(const Case& in);
    void prepare_for_user(const Case& in);
    std::shared_ptr<Scope> scope_of(pid_t pid) const;

    // protocol.cpp
    Read<Reply> talk(const Case& in);
    int take_message(const Case& in, pid_t pid, std::string_view verb, std::string_view payload);
    int adopt(pid_t keeper, std::string_view message);
    bool is_nested_keeper(pid_t pid) const;

    Listener listener_;
    std::atomic<int> listener_error_ = 0;
    Workers workers_;
    pid_t keeper_;
    Context context_;
    sys::Fd host_root_;
    Inspector inspector_;
    TestNames tests_;
    Lookups lookups_;
    Network network_;
    std::shared_ptr<Scope> own_;
    std::list<Nested> nested_;
    std::map<pid_t, Undelivered> undelivered_;
    bool users_differ_ = false;
    std::string blind_to_; ///< Says which program's calls could not be examined, and why.
};

} // namespace belljar::watch
