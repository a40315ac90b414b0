#pragma once

#include "belljar/watch/attempt.hpp"
#include "belljar/watch/view.hpp"

namespace belljar::watch {

/// A trapped call with its names resolved.
struct Write {
    pid_t pid = 0;
    const Trap& trap;
    const Place& first;
    const Place& second;

    Kind kind() const { return trap.call->kind; }
    bool sets_times() const {
        return kind() >= Kind::set_seconds && kind() <= Kind::set_nanoseconds;
    }
    Change change() const {
        return kind() == Kind::make_directory ? Change::new_directory : Change::other;
    }
    /// For reports.
    std::string_view operation() const;
    /// The errno with which the call fails whatever the rules say, because a name is there or is
    /// not; or 0.
    int error_by_names() const;
    /// An open that would create its file, and only reads one that exists.
    bool only_reads() const;
    /// It changes the file itself, under whichever name, and not an entry of a directory.
    bool changes_inode() const;
    bool is_exclusive_open() const;
    /// It makes a new file or directory, and keeps it from other users, as mkstemp and mkdtemp do.
    /// So do cp and tar, but they open a file only for writing.
    bool is_like_mkstemp() const;
    /// It makes a file in the way that programs make one to rename onto another: exclusively, or
    /// with a random extension.
    bool makes_draft() const;
    /// It gives one of its two places a new entry.
    bool creates(const Place& place) const;
    /// What is at one of its two places, or is about to be.
    plan::Shape shape_of(const Place& place) const;
};

} // namespace belljar::watch
