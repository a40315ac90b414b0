#pragma once

#include "belljar/sys/fd.hpp"

#include <map>
#include <string>

namespace belljar::sandbox {

/// Empty files and directories that give missing paths something to mount on.
///
/// Runs that overlap share them, and the last to use one removes it. Each is marked by an extended
/// attribute that holds its inode number, and nothing else is removed but what this object made.
class Placeholders {
public:
    /// `count` is about how many there will be.
    explicit Placeholders(std::size_t count);

    /// Makes the path and its parents where they are missing. Returns false, with errno set, if
    /// it cannot.
    bool hold(const std::string& path, bool directory);

    /// One that has been filled meanwhile stays, as an ordinary file or directory.
    void release();

private:
    struct Held {
        int parent = -1;
        ino_t made = 0; ///< Its inode, if this object made it.
    };

    bool in_bulk_;
    std::map<std::string, sys::Fd> parents_;
    std::map<std::string, Held> held_;
};

} // namespace belljar::sandbox
