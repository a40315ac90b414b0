#pragma once

#include "belljar/sys/fd.hpp"

namespace belljar::sys {

/// Holds back SIGINT, SIGTERM, SIGHUP and SIGQUIT for the rest of the process, so that a verb can
/// stop its sandboxes and still write its report. Make it before starting any thread.
class Interrupts {
public:
    Interrupts();

    /// Readable, in every thread, from the first such signal on. Poll it; never read it.
    int fd() const { return fd_.get(); }

    /// The signal that has arrived, or 0.
    static int pending();

private:
    Fd fd_;
};

/// Ends this process as `signal` would, without a core file.
[[noreturn]] void die_by(int signal);

} // namespace belljar::sys
