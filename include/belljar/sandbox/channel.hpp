#pragma once

#include "belljar/sys/fd.hpp"
#include "belljar/sys/result.hpp"

#include <optional>

// How belljar and the processes that it starts talk to each other.
namespace belljar::sandbox {

/// What a failed step shows the host to lack, and so what the next plan goes without.
enum class Missing {
    nothing, ///< No other plan would help.
    backend,
    overlay,   ///< On the subject.
    directory, ///< The right to make the subject.
    scratch,   ///< Room in the temporary directory that the subject is in.
    pid_namespace,
    subreaper,
    listener,
};

/// Why a sandbox could not be built. The command has not started.
struct SetupFailure {
    Missing missing = Missing::nothing;
    std::string subject;
    std::string message;
};

/// "cannot ACTION SUBJECT: REASON", with the reason from errno.
SetupFailure setup_failure(Missing missing, std::string_view action, std::string_view subject = "");

struct Message {
    enum Kind : int {
        // To belljar.
        failed,       ///< See SetupFailure; `value` is what is missing.
        keeper,       ///< `value` is its pid.
        listener,     ///< The seccomp listener comes with it.
        started,      ///< The command is about to be executed.
        not_executed, ///< With the errno `value`.
        stopped,      ///< The command, by the signal `value`; or with 0, it goes on.
        had_signal,   ///< The keeper got the signal `value` too; or with 0, it did not.
        ended,        ///< With the wait status `value`. No process of the sandbox is left.
        // To the keeper. Each is answered by `had_signal`.
        pass_on, ///< belljar got the signal `value`; see that the command gets it once.
        recheck, ///< Has the keeper got the signal `value` again since it answered?
        // To the keeper, on a channel of its own. It is sent back once that is done.
        show, ///< Put the real file `subject` in sight, as it is now.
    };

    Kind kind = failed;
    int value = 0;
    std::string subject;
    std::string text;
    sys::Fd descriptor;

    static Message of(const SetupFailure& failure) {
        return {failed, static_cast<int>(failure.missing), failure.subject, failure.message};
    }
    SetupFailure failure() const { return {static_cast<Missing>(value), subject, text}; }
};

/// One end of a socket pair. belljar has one, and the sandbox's processes share the other.
class Channel {
public:
    /// Both ends; nothing, with errno set, if they cannot be made.
    static std::optional<std::pair<Channel, Channel>> make();

    int fd() const { return fd_.get(); }
    void close() { fd_.reset(); }

    /// Returns false, with errno set, if it was not sent.
    [[nodiscard]] bool send(const Message& message) const;
    /// Waits for a message. Nothing once the other end is closed.
    std::optional<Message> receive() const;

private:
    sys::Fd fd_;
};

/// Lets one process wait until another has done something. Make it before the fork.
class Latch {
public:
    Latch();

    explicit operator bool() const { return static_cast<bool>(reader_); }
    int waiting_fd() const { return reader_.get(); }

    [[nodiscard]] bool open() const;
    /// In the waiting process: gives up the power to open it, so that the other's death is seen.
    void become_waiter() { writer_.reset(); }
    /// Returns false if the other process has gone without opening it.
    [[nodiscard]] bool wait() const;

private:
    sys::Fd reader_;
    sys::Fd writer_;
};

} // namespace belljar::sandbox
