#pragma once

#include "belljar/sys/fd.hpp"
#include "belljar/watch/threads.hpp"

#include <map>
#include <set>

namespace belljar::watch {

/// Which processes have said that they run which test, and since when. A thread or a child belongs
/// to the test during which it began.
class TestNames {
public:
    /// `pid` is the process or thread that spoke. `shared`: what begins from now on is there to
    /// serve later tests too.
    void set(pid_t pid, Announcement said, bool shared);

    /// The test that a thread belongs to. The outermost runner decides.
    std::optional<Test> find(const Thread& thread);

    /// Keeps a line about a blocked write for each process whose test is to blame for it.
    void tell(const std::vector<sys::Process>& lineage, const std::string& line);

    bool has_unread(pid_t thread) const;
    std::string take_unread(pid_t thread);

private:
    /// Clock ticks are longer than many a test, so within one the order of pids decides.
    using Moment = std::pair<std::uint64_t, pid_t>;

    struct Period {
        Moment start;
        Test test;
        bool shared = false;
    };

    struct Label {
        std::uint64_t process_started = 0;
        std::vector<Period> periods; ///< The last is the present.
        std::string unread;          ///< Lines about blocked writes that it has not fetched.
    };

    struct Blame {
        Label* label = nullptr;
        Test test;
        enum { running_test, shared_set_up, earlier_test } begun_by = running_test;
        std::size_t depth = 0; ///< How many of the lineage are beneath the label's process.
    };

    Moment now();
    /// For a write by the first of `offspring`, or if there are none by the label's own thread.
    static Blame blame(Label& label, std::span<const sys::Process> offspring);
    /// The nearest first.
    std::vector<Blame> responsible(const std::vector<sys::Process>& lineage);
    void forget_ended();

    pid_t speaker_for(pid_t thread) const;

    std::map<pid_t, Label> labels_;
    std::set<pid_t> threaded_; ///< The processes in which a thread has spoken for itself.
    std::size_t sweep_at_ = 0;
    Moment last_forgotten_; ///< The start of the latest period of any label that has been dropped.
    sys::Fd load_average_;
};

} // namespace belljar::watch
