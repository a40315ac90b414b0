#pragma once

#include "belljar/watch/lineage.hpp"

namespace belljar::watch {

/// The thread that made a call. Finding its test takes tens of microseconds, so that is done once,
/// and only on demand.
class Actor {
public:
    /// Every process of the run is beneath `keeper`.
    Actor(pid_t pid, pid_t keeper, TestNames& tests) : pid_(pid), keeper_(keeper), tests_(&tests) {}

    pid_t pid() const { return pid_; }
    std::optional<std::string> test();
    /// See Attempt::known_as.
    std::vector<std::string> known_as();
    /// With its program and its test filled in.
    Attempt attempt(std::string path, std::string_view operation);
    FindAuthor author();

    /// Fails its test, with this line.
    void tell(const std::string& line) { tests_->tell(lineage_, line); }

private:
    pid_t pid_;
    pid_t keeper_;
    TestNames* tests_;
    bool looked_up_ = false;
    std::vector<sys::Process> lineage_;
    std::optional<Test> test_;
};

} // namespace belljar::watch
