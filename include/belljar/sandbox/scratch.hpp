#pragma once

#include "belljar/sys/fd.hpp"
#include "belljar/sys/result.hpp"

#include <optional>

namespace belljar::sandbox {

/// A private directory of the host with a short path. It is removed with its owner; if the owner is
/// killed, a later run sweeps it. List it in Options::exchange to share it with a sandbox.
class Scratch {
public:
    enum class Kind {
        temporary,
        kept, ///< Neither removed nor swept.
    };

    /// In the first temporary directory that has room.
    static Result<Scratch> create(Kind kind = Kind::temporary);
    /// At a path that a plan has chosen. Nothing, with errno set, if it cannot be made.
    static std::optional<Scratch> create_at(const std::string& path);

    /// Short, because a socket's whole path must fit in 107 bytes.
    static std::string new_name();

    /// Removes the directories of this user's runs that were killed.
    static void sweep();

    Scratch(Scratch&&) noexcept = default;
    Scratch& operator=(Scratch&&) = delete;
    ~Scratch();

    const std::string& path() const { return path_; }

    void keep() { keep_ = true; }
    /// Has it removed after all, though it was made to be kept.
    void discard() { keep_ = false; }

private:
    Scratch(std::string path, sys::Fd lock) : path_(std::move(path)), lock_(std::move(lock)) {}

    std::string path_;
    sys::Fd lock_;
    bool keep_ = false;
};

} // namespace belljar::sandbox
