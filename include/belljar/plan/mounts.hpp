#pragma once

#include "belljar/host/disk.hpp"

#include <map>

namespace belljar::plan {

/// What the kernel is told about one tree. With namespaces it is a mount. Landlock gives a writable
/// one a rule, and has links in the backing of an empty one for the mounts that lie in it.
struct Mount {
    enum class Type {
        read_only, ///< The kernel refuses every write. The supervisor carries out those it allows.
        writable,  ///< A free zone: every write beneath it is real.
        empty,
        overlay,
        lent, ///< A new name in the host's /tmp, which is real until the run ends.
    };

    Type type = Type::read_only;
    host::Resolved file;
    std::string backing; ///< The private directory that holds the content of an empty one.

    /// It stands in front of the real files.
    bool covers() const { return type == Type::empty || type == Type::overlay; }
    /// Where a path in an empty one is kept.
    std::string in_backing(std::string_view path) const {
        return std::string(backing).append(path.substr(file.path.size()));
    }
};

class Mounts {
public:
    Mounts() { add({Mount::Type::read_only, {"/", host::FileType::directory}}); }

    void add(Mount mount);
    void remove(const std::string& path) { mounts_.erase(path); }

    /// The mount that a normal path lies in, or is.
    const Mount& at(std::string_view path) const;
    /// The mount that its directory does.
    const Mount& around(std::string_view path) const;

    /// By path, so each comes after those that it lies in.
    const std::map<std::string, Mount, std::less<>>& all() const { return mounts_; }

private:
    std::map<std::string, Mount, std::less<>> mounts_;
    std::size_t longest_ = 1; ///< Of their paths.
};

} // namespace belljar::plan
