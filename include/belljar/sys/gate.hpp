#pragma once

#include "belljar/sys/raw_call.hpp"

#include <linux/futex.h>

#include <atomic>

namespace belljar::sys {

/// Opens once, between two processes that share their memory. It never touches errno.
class Gate {
public:
    void open() {
        std::atomic_ref(closed_).store(0);
        raw(SYS_futex, &closed_, FUTEX_WAKE, 1);
    }

    void wait() {
        while (std::atomic_ref(closed_).load() != 0) {
            raw(SYS_futex, &closed_, FUTEX_WAIT, 1, nullptr);
        }
    }

    /// For CLONE_CHILD_CLEARTID: the kernel opens it when the child executes a program or exits.
    int* child_tid() { return &closed_; }

private:
    int closed_ = 1;
};

} // namespace belljar::sys
