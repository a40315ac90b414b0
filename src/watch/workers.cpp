#include "belljar/watch/workers.hpp"

#include <memory>
#include <utility>

namespace belljar::watch {
namespace {

using Work = std::function<void()>;

/// Not a std::thread, which cannot be joined with a deadline.
std::optional<pthread_t> start_thread(const Work& work) {
    const auto run = [](void* owned) noexcept -> void* {
        (*std::unique_ptr<Work>(static_cast<Work*>(owned)))();
        return nullptr;
    };
    auto copy = std::make_unique<Work>(work);
    pthread_t thread{};
    if (::pthread_create(&thread, nullptr, run, copy.get()) != 0) {
        return std::nullopt;
    }
    std::ignore = copy.release();
    return thread;
}

} // namespace

bool Workers::attend(const Work& work) {
    constexpr unsigned most_replaced = 256;
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
        return true;
    }
    if (!receiver_) {
        // Older Docker profiles give EPERM for clone3, and a limit on processes gives EAGAIN.
        receiver_ = start_thread(work).value_or(::pthread_self());
    } else if (whereabouts_ == Whereabouts::away) {
        whereabouts_ = Whereabouts::seen_away;
    } else if (whereabouts_ == Whereabouts::seen_away && replaced_ < most_replaced) {
        if (const auto next = start_thread(work)) {
            ::pthread_detach(*std::exchange(receiver_, next));
            ++replaced_;
            whereabouts_ = Whereabouts::present;
        }
    }
    return !is_receiver();
}

bool Workers::answer(const Work& examine) {
    const std::lock_guard lock(mutex_);
    if (stopped_) {
        return false;
    }
    try {
        examine();
    } catch (const Stopped&) {
        return false;
    }
    replaced_ -= is_receiver() ? 0 : 1;
    return is_receiver();
}

void Workers::leave() {
    if (is_receiver()) {
        whereabouts_ = Whereabouts::away;
    }
    mutex_.unlock();
}

void Workers::come_back() {
    mutex_.lock();
    if (stopped_) {
        throw Stopped();
    }
    if (is_receiver()) {
        whereabouts_ = Whereabouts::present;
    }
}

void Workers::stop() {
    std::unique_lock lock(mutex_);
    const bool has_thread = !stopped_ && receiver_ && !is_receiver();
    stopped_ = true;
    if (!has_thread) {
        return;
    }
    const pthread_t thread = *receiver_;
    timespec deadline{};
    ::clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += whereabouts_ == Whereabouts::present ? 2 : 0;
    lock.unlock();
    if (::pthread_timedjoin_np(thread, nullptr, &deadline) != 0) {
        ::pthread_detach(thread);
    }
}

} // namespace belljar::watch
