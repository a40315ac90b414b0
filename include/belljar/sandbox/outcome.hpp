#pragma once

#include "belljar/plan/environment.hpp"
#include "belljar/watch/attempt.hpp"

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
    not_executed, ///< The status is 126 or 127, and a notice says why.
};

/// What became of a command whose sandbox was set up.
struct Outcome {
    Ending ending = Ending::exited;
    int status = 0; ///< The command's own; 128 + n for a signal.
    double seconds = 0;
    plan::Backend backend = plan::Backend::none;
    bool watched = false;  ///< Blocked writes were seen and are in `blocked`.
    bool observed = false; ///< The request's observers were called.

    std::vector<watch::Attempt> blocked;
    bool ledger_writes_fail = true;

    plan::Variables environment;
    plan::PrivateDirectories directories;

    /// One sentence for each thing that was not enforced or watched.
    std::vector<std::string> gaps;
    /// What the user must see even without a report, --quiet or not. Most are gaps as well.
    std::vector<std::string> notices;
    /// Advice that --quiet drops.
    std::vector<std::string> hints;

    std::uint64_t ledger_writes() const;
    /// The status that `belljar run` ends with.
    int exit_code() const;
    /// It was ended from outside, as by Ctrl-C or a closed pipe, and did not fail by itself.
    bool interrupted() const;
    bool passed() const { return exit_code() == 0; }
    /// "passed", "failed", "ledger-write", "timeout" or "error".
    std::string_view name() const;
};

} // namespace belljar::sandbox
