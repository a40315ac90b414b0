#pragma once

#include "belljar/sys/result.hpp"

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <utility>

namespace belljar::sandbox {

/// A process that belljar itself has started. Its owner waits for it.
class Child {
public:
    /// `start` makes the process as fork(2) does, and returns its pid or -1. It is called with
    /// every signal blocked, and must not return in the new process. The error is an errno.
    static tl::expected<Child, int> spawn(const std::function<pid_t()>& start);

    Child() = default;
    Child(Child&& other) noexcept : pid_(std::exchange(other.pid_, 0)) {}
    Child& operator=(Child&& other) noexcept {
        std::swap(pid_, other.pid_);
        return *this;
    }
    ~Child() { wait(); }

    pid_t pid() const { return pid_; }
    void kill() const;
    void wait();
    /// Leaves the waiting to whoever inherits the process from belljar.
    void abandon() { pid_ = 0; }

private:
    explicit Child(pid_t pid) : pid_(pid) {}

    pid_t pid_ = 0;
};

/// Kills the processes that have come to belljar as orphans, and began at or after this clock tick.
/// That happens only if a keeper that is not process 1 is killed.
void kill_strays(std::uint64_t since);

} // namespace belljar::sandbox
