#pragma once

#include "belljar/watch/view.hpp"

namespace belljar::watch {

/// A trapped call with its names resolved.
struct Write {
    pid_t pid = 0;
    const Trap& trap;
    const Place& first;
    const Place& second;
    const View* view = nullptr; ///< Null: the process sees what the supervisor sees.

    std::string_view operation() const;
    /// The errno with which the call fails whatever the rules say, because a name is there or is
    /// not; or 0.
    int futile() const;
    /// An open that would create its file, and only reads one that exists.
    bool only_reads() const;
    /// It changes the file itself, under whichever name, and not an entry of a directory.
    bool changes_inode() const;
    bool has_flags(std::uint64_t flags) const { return (trap.flags & flags) == flags; }

    /// A path by which the supervisor reaches what the process calls `path`.
    std::string from_outside(std::string_view path) const;
    bool is_directory(std::string_view path) const;
};

/// What the rules of one run make of a call.
struct Verdict {
    int error = 0;    ///< 0: the call goes on to the kernel.
    std::string path; ///< If not empty, a rule forbids writing this, and that is worth reporting.
    std::string rule;
    bool ledger = false;
    bool personal = false;          ///< No entry of belljar.known excuses it, and nor does "warn".
    std::vector<std::string> allow; ///< As in Attempt.
    /// Instead of the error, an open gets a file that is thrown away, and a UDP connect a socket
    /// that delivers nothing.
    bool throwaway = false;
};

} // namespace belljar::watch
