#pragma once

#include "belljar/watch/shadow.hpp"
#include "belljar/watch/trap.hpp"
#include "belljar/watch/workers.hpp"

#include <atomic>

namespace belljar::watch {

/// Where a name leads.
struct Place {
    std::string path; ///< Normal, with no links in it. Empty for what has no name, such as a pipe.
    bool exists = false;
    int error = ENOENT; ///< What looking it up gives if it does not exist.
    struct stat status {};
    /// The same place as it was called before each link on the way was followed.
    std::vector<std::string> aliases;
    /// The way led into or out of the shadow, so the kernel may find something else.
    bool diverted = false;
    /// If set, the name stood for this file, which the process has open for writing already.
    std::shared_ptr<sys::Fd> open_for_writing;

    bool is(mode_t type) const { return exists && (status.st_mode & S_IFMT) == type; }
};

/// The file system as the processes of one sandbox see it, with its shadow.
class View {
public:
    /// `keeper` has the root and the mounts that the command starts with.
    View(pid_t keeper, const Shadow& shadow, const Inspector& inspector, Workers& workers);

    /// Other calls may be answered meanwhile, since a look-up can wait on a file server.
    Read<Place> locate(pid_t pid, const Name& name) const;
    /// The file that open_by_handle_at would open, under its name on the host.
    Read<Place> locate_handle(pid_t pid, int mount, std::uint64_t handle) const;

    /// A quick test that the kernel finds what the run is to see. False if it cannot tell.
    bool is_plain(pid_t pid, const Name& name) const;
    /// Whether the kernel, which knows nothing of the shadow, would come to the same place.
    bool kernel_finds(pid_t pid, const Name& name, const Place& place) const;

    /// From now on, a process may have a root or mounts of its own.
    void diverge() { diverged_ = true; }
    /// Whether this one has mounted something else where the path lies.
    bool is_remounted(pid_t pid, const Place& place) const;
    /// False in a user namespace of the process's own.
    bool has_usual_ids(pid_t pid) const { return has_keepers(pid, "ns/user"); }

private:
    bool has_keepers(pid_t pid, const char* link) const;
    bool is_shared(pid_t pid) const;
    std::string start_of(pid_t pid, const Name& name) const;
    Read<Place> try_to_locate(pid_t pid, const Name& name) const;
    Read<Place> locate_descriptor(const std::string& handle) const;
    std::optional<std::string> text_of(pid_t pid, const Name& name) const;
    std::optional<Place> locate_without_links(pid_t pid, const Name& name) const;

    pid_t keeper_;
    const Shadow& shadow_;
    const Inspector& inspector_;
    Workers& workers_;
    sys::Fd proc_;
    std::atomic<bool> diverged_ = false;
};

} // namespace belljar::watch
