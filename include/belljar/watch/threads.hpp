#pragma once

#include "belljar/sys/duration.hpp"
#include "belljar/watch/test.hpp"

#include <map>
#include <memory>

namespace belljar::watch {

/// A thread's process and its ancestors, the nearest first, up to and without `root`. Any thread
/// but a main one stands before them, with no name.
std::vector<sys::Process> lineage_of(pid_t thread, pid_t root);

/// What /proc tells of a thread. It holds until the thread executes another program.
struct Thread {
    std::string command_line;
    std::string program; ///< "python3"
    std::string script;  ///< "monitor.py", if the program is an interpreter that runs one.
    std::vector<sys::Process> lineage;
    /// The test that the outermost runner without a hook has started it for.
    std::optional<Test> test;
    std::size_t runner_depth = 0; ///< How many of the lineage are beneath that runner.
};

/// Looks threads up. That takes tens of microseconds, so each is remembered for a while.
class Threads {
public:
    /// Every process of the run is beneath `keeper`.
    Threads(pid_t keeper, std::string project) : keeper_(keeper), project_(std::move(project)) {}

    std::shared_ptr<const Thread> find(pid_t pid);

private:
    pid_t keeper_;
    std::string project_;
    std::map<pid_t, std::shared_ptr<const Thread>> recent_;
    sys::Clock::time_point forget_at_;
};

} // namespace belljar::watch
