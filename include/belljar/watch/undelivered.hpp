#pragma once

#include "belljar/watch/listener.hpp"
#include "belljar/watch/trap.hpp"

namespace belljar::watch {

/// Before Linux 5.19 a signal can cancel a call that has been carried out. Its result is kept for
/// the repeat, which would otherwise fail with EEXIST or the like.
class Undelivered {
public:
    /// Keeps the reply if it tells of a write that has been made.
    void keep(pid_t thread, const Trap& trap, Reply reply);
    /// The reply that is kept for the thread, if this is its repeat. Any other call drops it.
    std::optional<Reply> take(pid_t thread, const Trap& trap);

private:
    std::map<pid_t, std::pair<Trap, Reply>> replies_;
};

} // namespace belljar::watch
