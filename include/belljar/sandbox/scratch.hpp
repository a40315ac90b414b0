#pragma once

#include "belljar/sys/fd.hpp"
#include "belljar/sys/result.hpp"

namespace belljar::sandbox {

/// A private directory of the host with a short path. It is removed with its owner; if the owner is
/// killed, a later run sweeps it. List it in Options::exchange to share it with a sandbox.
class Scratch {
public:
    enum class Kind {
        quick,   ///< In memory if there is room.
        on_disk, ///< In /var/tmp if that can be written.
        kept,    ///< Neither removed nor swept.
    };

    static Result<Scratch> create(Kind kind = Kind::quick);

    /// Removes the directories of this user's runs that were killed.
    static void sweep();

    Scratch(Scratch&&) noexcept = default;
    Scratch& operator=(Scratch&&) = delete;
    ~Scratch();

    const std::string& path() const { return path_; }

    /// Has it removed after all, though it was made to be kept.
    void discard() { keep_ = false; }

private:
    Scratch(std::string path, sys::Fd lock, bool keep)
        : path_(std::move(path)), lock_(std::move(lock)), keep_(keep) {}

    std::string path_;
    sys::Fd lock_;
    bool keep_;
};

} // namespace belljar::sandbox
