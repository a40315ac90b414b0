#include "belljar/watch/supervisor.hpp"

namespace belljar::watch {

bool has_descriptors_to_spare() {
    constexpr int descriptors_needed = 20;
    const sys::Fd lowest(::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
    const bool enough = lowest && sys::Fd(::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC,
                                                  lowest.get() + descriptors_needed));
    errno = EMFILE;
    return enough;
}

Supervisor::Supervisor(sys::Fd listener, pid_t keeper, const plan::Restrictions& rules,
                       Context context)
    : listener_(std::move(listener)),
      dispatcher_(listener_, workers_, keeper, rules, std::move(context)) {}

Supervisor::Attended Supervisor::attend() {
    const bool by_thread = workers_.attend([self = shared_from_this()] {
        while (self->listener_.await() && self->serve()) {
        }
    });
    if (!by_thread) {
        serve();
    }
    errno = listener_error_;
    if (errno != 0) {
        return Attended::failed;
    }
    return by_thread ? Attended::by_thread : Attended::here;
}

/// Answers one call. Returns whether this thread is to take the next.
bool Supervisor::serve() {
    const auto call = listener_.receive();
    if (!call) {
        listener_error_ = errno == ENOENT || errno == EINTR ? 0 : errno;
        return listener_error_ == 0;
    }
    return workers_.answer([&] { dispatcher_.answer(*call); });
}

} // namespace belljar::watch
