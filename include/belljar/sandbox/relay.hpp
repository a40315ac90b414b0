#pragma once

#include "belljar/sandbox/child.hpp"
#include "belljar/sandbox/keeper.hpp"
#include "belljar/sys/fd.hpp"

#include <memory>
#include <optional>

namespace belljar::sandbox {

/// Makes belljar answer to signals and job control as the command would.
///
/// The command is in belljar's process group, so a signal to the group must not be passed on: it
/// would arrive twice. Nothing in a signal says how it was addressed. So a witness, a process that
/// sleeps in the group with every signal blocked, is looked at: it has the signal too, or not.
class Relay {
public:
    /// Blocks signals for the rest of the process, so that none cuts clean-up or the report short.
    Relay();
    Relay(const Relay&) = delete;
    Relay& operator=(const Relay&) = delete;
    ~Relay() { witness_.kill(); }

    int fd() const { return signals_.get(); }

    /// First called when the command's process is in the group, and before it runs the command.
    /// Every earlier signal is then passed on, and no later one twice.
    void call_witness();
    void dismiss_witness() const { witness_.kill(); }

    /// Reads the signals that are waiting, and says what the keeper should do about them.
    std::vector<Message> take();

    /// The command has stopped by this signal, or with 0, goes on.
    void command_stopped(int signal);

    /// Stops belljar too if job control has stopped the command, so that the shell sees it.
    void follow_stop();

private:
    sys::Fd signals_;
    std::unique_ptr<char[]> stack_; ///< Two halves: a witness overlaps with the next.
    std::size_t stack_in_use_ = 0;
    std::uint64_t to_group_ = 0; ///< The signals that witnesses had when they were replaced.
    pid_t parent_;
    Child witness_;
    int asked_to_stop_ = 0;
    bool stopped_ = false;
};

} // namespace belljar::sandbox
