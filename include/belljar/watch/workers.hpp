#pragma once

#include <pthread.h>

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>

namespace belljar::watch {

/// The threads that answer trapped calls, and the one lock that they work under.
///
/// One thread at a time, the receiver, takes calls. It releases the lock for work that may wait on
/// a file server or a resolver. If that keeps other calls waiting, a new thread becomes the
/// receiver, and the old one ends once it has answered its call.
class Workers {
public:
    /// Starts the first receiver, or replaces one that is still in the same unlocked() as at the
    /// last call of this. `work` takes and answers calls for as long as answer() returns true.
    /// Returns false if no first thread can be started; the caller is then the receiver for good.
    bool attend(const std::function<void()>& work);

    /// Runs `examine` under the lock. Returns whether this thread is still the receiver.
    bool answer(const std::function<void()>& examine);

    /// Only inside answer(). Other threads may answer calls while `work` runs, and the run may end.
    template <class Work> auto unlocked(const Work& work) {
        leave();
        auto result = [&]() noexcept { return work(); }();
        come_back();
        return result;
    }

    /// From now on no thread examines a call. The receiver ends with the run's last process, and is
    /// waited for a little, unless it is in unlocked().
    void stop();

private:
    /// Thrown where a thread comes back to a run that has ended.
    struct Stopped {};

    bool is_receiver() const { return receiver_ == ::pthread_self(); }
    void leave();
    void come_back();

    std::mutex mutex_;
    std::optional<pthread_t> receiver_;
    unsigned replaced_ = 0; ///< Threads that were the receiver, and have not ended.
    /// Where the receiver is.
    enum class Whereabouts {
        present,
        away,      ///< In unlocked().
        seen_away, ///< And attend() has found it there.
    };
    Whereabouts whereabouts_ = Whereabouts::present;
    bool stopped_ = false;
};

} // namespace belljar::watch
