#pragma once

#include "belljar/sys/fd.hpp"
#include "belljar/watch/filter.hpp"

#include <linux/seccomp.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace belljar::watch {

/// The seccomp program.
std::vector<sock_filter> filter(plan::Traps traps);

/// The flags to install the filter with on this kernel.
unsigned filter_flags();

/// The supervisor's end of a seccomp filter. Each call that it receives waits for one answer.
class Listener {
public:
    explicit Listener(sys::Fd fd);

    int fd() const { return fd_.get(); }

    /// Returns once receive() will not wait for ever: false if every process has gone.
    bool await() const;
    /// Nothing, with errno set, on failure. ENOENT: the caller has been interrupted or killed.
    /// Only one thread at a time may be in these two.
    std::optional<seccomp_notif> receive();
    /// Whether the caller still waits, so that what was read of it belongs to this call.
    bool is_waiting(const seccomp_notif& call) const;

    /// The kernel carries the call out.
    void allow(const seccomp_notif& call) const;
    /// The call does nothing, and fails with this errno; or succeeds if that is 0.
    void answer(const seccomp_notif& call, int error) const;
    /// The call does nothing, and returns this.
    void answer_with_value(const seccomp_notif& call, std::int64_t value) const;
    /// The call returns a descriptor for a new file with no name, opened with these O_ flags.
    void answer_with_file(const seccomp_notif& call, std::string_view content, int flags) const;
    /// Puts `source` in the place of the caller's descriptor `target`, before the call is answered.
    bool replace_descriptor(const seccomp_notif& call, int target, int source, int flags) const;

private:
    short poll(int milliseconds) const;
    void send(seccomp_notif_resp response) const;
    void choose_wake_up(std::uint32_t caller);

    sys::Fd fd_;
    /// Before Linux 6.11 only poll(2) returns once the last process has gone; receiving does not.
    bool must_poll_;
    std::uint32_t last_caller_ = 0;
    unsigned calls_ = 0;
    unsigned changes_of_caller_ = 0;
    bool crowded_ = false;
    bool polls_next_ = true;
};

} // namespace belljar::watch
