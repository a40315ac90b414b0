#include "belljar/watch/listener.hpp"

#include "belljar/host/privileges.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

namespace belljar::watch {
namespace {

// Newer than some distributions' headers.
constexpr unsigned wait_killable_recv = 1U << 5;           // Linux 5.19
constexpr unsigned long set_flags = SECCOMP_IOW(4, __u64); // Linux 6.6
constexpr unsigned long sync_wake_up = 1;

} // namespace

unsigned filter_flags() {
    constexpr unsigned basic = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // The kernel checks the flags before it looks for the program.
    ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, basic | wait_killable_recv, nullptr);
    return errno == EFAULT ? basic | wait_killable_recv : basic;
}

Listener::Listener(sys::Fd fd) : fd_(std::move(fd)), must_poll_(!host::has_kernel("6.11")) {
    ::ioctl(fd_.get(), set_flags, sync_wake_up);
}

short Listener::poll(int milliseconds) const {
    pollfd ready{fd(), POLLIN, 0};
    ::poll(&ready, 1, milliseconds);
    return ready.revents;
}

bool Listener::await() const { return !polls_next_ || (poll(-1) & POLLHUP) == 0; }

std::optional<seccomp_notif> Listener::receive() {
    seccomp_notif call{};
    polls_next_ = true;
    if (::ioctl(fd(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) {
        return std::nullopt;
    }
    choose_wake_up(call.pid);
    // Look for a backlog now: with no call in hand, a poll looks at every call that waits.
    polls_next_ = must_poll_ && !(crowded_ && (poll(0) & POLLIN) != 0);
    return call;
}

/// Handing the CPU straight back and forth is quickest for one caller, but draws several onto one
/// CPU. An older kernel refuses the flag, and is only slower.
void Listener::choose_wake_up(std::uint32_t caller) {
    constexpr unsigned window = 256;
    changes_of_caller_ += std::exchange(last_caller_, caller) != caller ? 1 : 0;
    if (++calls_ % window == 0) {
        crowded_ = std::exchange(changes_of_caller_, 0) > window / 2;
        ::ioctl(fd(), set_flags, crowded_ ? 0 : sync_wake_up);
    }
}

bool Listener::is_waiting(const seccomp_notif& call) const {
    return ::ioctl(fd(), SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id) == 0;
}

Reply give_text(std::string_view content) {
    auto memory = sys::memory_file("belljar");
    if (!memory || !sys::write_all(memory->get(), content)) {
        return fail_with(EIO);
    }
    ::lseek(memory->get(), 0, SEEK_SET);
    return GiveFile{std::move(*memory)};
}

bool Listener::send(const seccomp_notif& call, Reply& reply) const {
    if (const auto* given = std::get_if<GiveFile>(&reply)) {
        seccomp_notif_addfd request{.id = call.id,
                                    .srcfd = static_cast<unsigned>(given->file.get()),
                                    .newfd_flags = given->close_on_exec ? O_CLOEXEC : 0U};
        const int number = ::ioctl(fd(), SECCOMP_IOCTL_NOTIF_ADDFD, &request);
        if (number < 0 && (errno == ENOENT || errno == ESRCH)) {
            return false;
        }
        // This closes the supervisor's copy, which would make the caller's exec fail with ETXTBSY.
        reply = Return{number < 0 ? -errno : number};
    }
    seccomp_notif_resp response{.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    if (const auto* result = std::get_if<Return>(&reply)) {
        response = {.id = call.id,
                    .val = std::max<std::int64_t>(result->value, 0),
                    .error = static_cast<int>(std::min<std::int64_t>(result->value, 0))};
    }
    return TEMP_FAILURE_RETRY(::ioctl(fd(), SECCOMP_IOCTL_NOTIF_SEND, &response)) == 0;
}

bool Listener::replace_descriptor(const seccomp_notif& call, int target, int source,
                                  int flags) const {
    seccomp_notif_addfd request{.id = call.id,
                                .flags = SECCOMP_ADDFD_FLAG_SETFD,
                                .srcfd = static_cast<unsigned>(source),
                                .newfd = static_cast<unsigned>(target),
                                .newfd_flags = static_cast<unsigned>(flags & O_CLOEXEC)};
    return ::ioctl(fd(), SECCOMP_IOCTL_NOTIF_ADDFD, &request) >= 0;
}

} // namespace belljar::watch
