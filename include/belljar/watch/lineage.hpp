#pragma once

#include "belljar/sys/processes.hpp"
#include "belljar/watch/attempt.hpp"

#include <map>

namespace belljar::watch {

/// A thread's process and its ancestors, the nearest first, up to and without `root`.
std::vector<sys::Process> lineage_of(pid_t thread, pid_t root);

/// Fills in the attempt's program and script.
void name_program(Attempt& attempt, pid_t pid);

/// Which processes have said that they run which test.
class TestNames {
public:
    void set(pid_t thread, std::string name);

    bool empty() const { return labels_.empty(); }

    /// The test that this line of processes belongs to.
    std::optional<std::string> find(const std::vector<sys::Process>& lineage);

    /// Keeps a line about a blocked write for each process whose test is to blame for it.
    void tell(const std::vector<sys::Process>& lineage, const std::string& line);

    bool has_unread(pid_t thread) const;
    std::string take_unread(pid_t thread);

private:
    struct Label {
        std::uint64_t process_started = 0;
        std::uint64_t since = 0; ///< In the same clock ticks.
        std::string name;
        std::string unread; ///< Lines about blocked writes that it has not fetched.
    };

    /// The nearest first.
    std::vector<Label*> responsible(const std::vector<sys::Process>& lineage);
    void forget_the_dead();

    std::map<pid_t, Label> labels_;
    std::size_t sweep_at_ = 0;
};

} // namespace belljar::watch
