#pragma once

#include "belljar/sys/fd.hpp"
#include "belljar/watch/trap.hpp"

#include <sys/stat.h>

#include <vector>

namespace belljar::watch {

/// Where a name leads.
struct Place {
    std::string path; ///< Normal, with no links in it. Empty for what has no name, such as a pipe.
    bool exists = false;
    struct stat status {};
    /// The same place as it was called before each link on the way was followed.
    std::vector<std::string> aliases;
    /// It was reached through /proc/PID/fd, as /dev/stdout is: the process has it open already.
    bool reopened = false;

    bool is(mode_t type) const { return exists && (status.st_mode & S_IFMT) == type; }
};

/// The file system as the sandbox's processes see it.
class View {
public:
    View();

    Read<Place> locate(pid_t pid, const Name& name);

    /// From now on, processes may differ in their root and mounts.
    void diverge() { shared_ = false; }
    bool shared() const { return shared_; }

    /// A path by which the supervisor reaches the place that `pid` calls `path`.
    static std::string from_outside(pid_t pid, std::string_view path);

private:
    Read<Place> locate_descriptor(const std::string& handle) const;
    std::optional<Place> locate_without_links(pid_t pid, const Name& name);

    sys::Fd proc_;
    sys::Fd root_;
    bool shared_ = true;
};

} // namespace belljar::watch
