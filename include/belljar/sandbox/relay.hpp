#pragma once

#include "belljar/sandbox/channel.hpp"

namespace belljar::sandbox {

bool is_job_control_stop(int signal);

/// Takes a blocked signal that is pending for this process. Returns whether there was one.
bool take_pending(int signal);

/// Makes belljar answer to signals and job control as the command would.
///
/// The command is in belljar's process group, so a signal to the group must not be passed on: it
/// would arrive twice. Nothing in a signal says how it was addressed. But the keeper is in the
/// group too, with every signal blocked, so it has the signal pending or not, and passes it on
/// only if not.
///
/// Two signals of one kind can merge in the keeper and not in belljar. So whenever the keeper had
/// one, belljar drops any further copy of its own and asks again, until neither has one left.
class Relay {
public:
    /// Blocks signals for the rest of the process, so that none cuts clean-up or the report short.
    Relay();

    explicit operator bool() const { return static_cast<bool>(signals_); }

    /// Readable when there is a signal to take. -1 while the keeper's answer is awaited.
    int fd() const { return asking_ ? -1 : signals_.get(); }

    /// The next signal, or 0. The caller must send the keeper `pass_on` for it.
    int take();
    /// The keeper had this signal, or with 0, did not. Returns whether to send it `recheck`.
    bool answered(int signal);

    /// The command has stopped by this signal, or with 0, goes on.
    void command_stopped(int signal);

    /// Stops belljar too if job control has stopped the command, so that the shell sees it.
    void follow_stop();

private:
    sys::Fd signals_;
    bool asking_ = false;
    int asked_to_stop_ = 0;
    bool stopped_ = false;
};

} // namespace belljar::sandbox
