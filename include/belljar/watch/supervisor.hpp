#pragma once

#include "belljar/watch/dispatcher.hpp"

#include <atomic>

namespace belljar::watch {

/// A supervisor that ran short of descriptors could not look at what a call names.
bool has_descriptors_to_spare();

/// Receives the trapped calls of one process tree, and sees that a thread answers each. Its threads
/// share it with its owner, because one of them may outlast the run.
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
    Findings finish() { return dispatcher_.finish(); }

private:
    bool serve();

    Listener listener_;
    std::atomic<int> listener_error_ = 0;
    Workers workers_;
    Dispatcher dispatcher_;
};

} // namespace belljar::watch
