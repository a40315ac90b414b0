#pragma once

#include "belljar/sys/fd.hpp"
#include "belljar/watch/trap.hpp"
#include "belljar/watch/workers.hpp"

#include <sys/stat.h>

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

namespace belljar::watch {

/// Where a name leads.
struct Place {
    std::string path; ///< Normal, with no links in it. Empty for what has no name, such as a pipe.
    bool exists = false;
    struct stat status {};
    /// The same place as it was called before each link on the way was followed.
    std::vector<std::string> aliases;
    /// It was reached through /proc/PID/fd, as /dev/stdout is, and is open for writing already.
    bool reopened = false;

    bool is(mode_t type) const { return exists && (status.st_mode & S_IFMT) == type; }
};

/// The file system as the sandbox's processes see it.
class View {
public:
    using Inode = std::pair<dev_t, ino_t>;
    /// For directories too deep for the kernel to name, which take a long walk to place.
    struct DeepNames {
        std::mutex mutex;
        std::map<Inode, std::shared_ptr<const std::string>> names;
    };

    /// `keeper` has the root and the mounts that the command starts with.
    View(pid_t keeper, const Inspector& inspector, Workers& workers);

    /// Other calls may be answered meanwhile, since a look-up can wait on a file server.
    Read<Place> locate(pid_t pid, const Name& name) const;
    /// The path of the directory entry that the name ends in, which is not looked at. Empty if
    /// only locate() can tell.
    std::string path_of_entry(pid_t pid, const Name& name) const;
    /// The file that open_by_handle_at would open, under its name on the host.
    Read<Place> locate_handle(pid_t pid, int mount, std::uint64_t handle) const;

    /// Call it when a call goes on to the kernel, which may move or remove the place.
    void forget(const Place& place, Action action);

    /// From now on, a process may have a root or mounts of its own.
    void diverge() { diverged_ = true; }
    /// Whether this one has not.
    bool is_shared(pid_t pid) const;

    /// What to put before a path of this process's, so that the supervisor reaches the same place.
    std::string root_of(pid_t pid) const;

private:
    Read<Place> try_to_locate(pid_t pid, const Name& name) const;
    Read<Place> locate_descriptor(const std::string& handle) const;
    std::string path_by_text(pid_t pid, const Name& name) const;
    std::optional<Place> locate_without_links(pid_t pid, const Name& name) const;

    pid_t keeper_;
    const Inspector& inspector_;
    Workers& workers_;
    sys::Fd proc_;
    sys::Fd root_;
    std::atomic<bool> diverged_ = false;
    mutable DeepNames deep_;
};

} // namespace belljar::watch
