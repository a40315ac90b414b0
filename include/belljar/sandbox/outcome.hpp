#pragma once

#include "belljar/plan/plan.hpp"
#include "belljar/sys/notes.hpp"
#include "belljar/watch/tally.hpp"

namespace belljar::sandbox {

namespace exit_status {
inline constexpr int ledger_write = 123;
inline constexpr int timeout = 124;
inline constexpr int refused = 125;
inline constexpr int cannot_execute = 126;
inline constexpr int not_found = 127;
inline constexpr int signal_base = 128;
} // namespace exit_status

enum class Ending {
    exited,
    signalled,
    timed_out,
    cancelled,
    not_executed, ///< The status is 126 or 127, and `exec_error` says why.
};

/// The report's `outcome`.
enum class Status { passed, failed, ledger_write, timeout, error };

std::string_view name_of(Status status);

/// What became of a command whose sandbox was set up.
struct Outcome {
    Ending ending = Ending::exited;
    int status = 0; ///< The command's own; 128 + n for a signal.
    double seconds = 0;
    plan::Backend backend = plan::Backend::none;
    bool watched = false;        ///< Blocked writes were seen and are in `blocked`.
    bool observed = false;       ///< The request's observers were called.
    bool asked_to_watch = false; ///< --watch was given.
    /// A status of 0 is no pass: the supervisor may have missed a write, or other code was tested.
    bool inconclusive = false;

    std::string exec_error;

    std::vector<watch::Attempt> blocked;
    std::vector<watch::Attempt> discarded;
    Notes notes;
    watch::KnownChanges known;

    plan::Variables environment;
    plan::PrivateDirectories directories;

    void take(watch::Findings findings);
    /// Call it last. A dry run gets all of the plan's notes.
    void take(const plan::Plan& plan, bool is_dry_run);
    void fail_to_execute(const std::string& name, int error);

    /// What the run comes to, all things considered.
    Status result() const;
    /// The status that `belljar run` ends with.
    int exit_code() const;
    /// It was ended from outside, as by Ctrl-C or a closed pipe, and did not fail by itself.
    bool interrupted() const;
    bool passed() const { return result() == Status::passed; }
};

} // namespace belljar::sandbox
