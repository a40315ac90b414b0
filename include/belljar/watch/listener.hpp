#pragma once

#include "belljar/sys/fd.hpp"

#include <linux/seccomp.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

namespace belljar::watch {

/// The flags to install the filter with on this kernel.
unsigned filter_flags();

/// The kernel carries the call out.
struct Allow {};
/// The call returns this: a result, or minus an errno.
struct Return {
    std::int64_t value = 0;
};
/// The call returns a descriptor for this open file.
struct GiveFile {
    sys::Fd file;
    bool close_on_exec = true;
};
using Reply = std::variant<Allow, Return, GiveFile>;

/// With 0, the call succeeds.
inline Reply fail_with(int error) { return Return{-error}; }
/// Whether the supervisor has made the call, and that has worked.
inline bool is_success(const Reply& reply) {
    const auto* result = std::get_if<Return>(&reply);
    return result != nullptr ? result->value >= 0 : std::holds_alternative<GiveFile>(reply);
}
/// A file with no name that holds this.
Reply give_text(std::string_view content);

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

    /// Returns false if the caller no longer waits. `reply` is then what is left to deliver.
    bool send(const seccomp_notif& call, Reply& reply) const;
    /// Puts `source` in the place of the caller's descriptor `target`, before the call is answered.
    bool replace_descriptor(const seccomp_notif& call, int target, int source, int flags) const;

private:
    short poll(int milliseconds) const;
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
