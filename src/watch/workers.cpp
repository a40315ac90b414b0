#include "belljar/watch/workers.hpp"

#include <cerrno>
#include <system_error>
#include <utility>

namespace belljar::watch {

bool Workers::attend(const std::function<void()>& work) {
    constexpr unsigned most_replaced = 256;
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
        return true;
    }
    const bool first = receiver_ == std::thread::id();
    const bool stuck = absence_ != 0 && std::exchange(last_seen_, absence_) == absence_;
    if (!first && (!stuck || replaced_ == most_replaced)) {
        return true;
    }
    try {
        std::thread thread(work);
        receiver_ = thread.get_id();
        thread.detach();
    } catch (const std::system_error& error) {
        errno = error.code().value();
        return !first;
    }
    replaced_ += first ? 0 : 1;
    absence_ = 0;
    return true;
}

bool Workers::answer(const std::function<void()>& examine) {
    const std::lock_guard lock(mutex_);
    if (stopped_) {
        return false;
    }
    try {
        examine();
    } catch (const Stopped&) {
        return false;
    }
    const bool receives = receiver_ == std::this_thread::get_id();
    replaced_ -= receives ? 0 : 1;
    return receives;
}

void Workers::leave() {
    if (receiver_ == std::this_thread::get_id()) {
        absence_ = ++absences_;
    }
    mutex_.unlock();
}

void Workers::come_back() {
    mutex_.lock();
    if (stopped_) {
        throw Stopped();
    }
    if (receiver_ == std::this_thread::get_id()) {
        absence_ = 0;
    }
}

void Workers::stop() {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
}

} // namespace belljar::watch
