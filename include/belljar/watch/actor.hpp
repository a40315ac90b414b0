#pragma once

#include "belljar/watch/attempt.hpp"
#include "belljar/watch/test_names.hpp"

namespace belljar::watch {

/// The thread that made a call. It is looked up once, and only on demand.
class Actor {
public:
    Actor(pid_t pid, Threads& threads, TestNames& tests)
        : pid_(pid), threads_(&threads), tests_(&tests) {}

    pid_t pid() const { return pid_; }
    const Thread& thread();
    std::optional<std::string> test();
    /// See Attempt::known_as.
    std::vector<std::string> known_as();
    /// With its program and its test filled in.
    Attempt attempt(std::string path, std::string_view operation);
    FindAuthor author();

    /// Fails its test, with this line.
    void tell(const std::string& line) { tests_->tell(thread().lineage, line); }

private:
    pid_t pid_;
    Threads* threads_;
    TestNames* tests_;
    std::shared_ptr<const Thread> thread_;
    bool has_test_ = false; ///< `test_` has been looked up.
    std::optional<Test> test_;
};

} // namespace belljar::watch
