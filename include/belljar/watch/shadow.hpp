#pragma once

#include "belljar/sys/files.hpp"
#include "belljar/watch/hints.hpp"

#include <sys/stat.h>

#include <memory>
#include <mutex>
#include <set>

namespace belljar::watch {

/// Where a file really is.
struct Location {
    int root = -1;    ///< A descriptor for the root of the host, or of a sandbox.
    std::string path; ///< Normal, from that root, with no links in it.

    /// A path by which the supervisor reaches it.
    std::string whole() const { return sys::path_of(root) + path; }
};

/// What one run has written without changing anything real.
///
/// A path enters the shadow at its first write, and from then on the truth about it, and all
/// beneath it, is at the same path under the run's `shadow` directory. A removed file is such a
/// path with nothing there. Hidden paths are in it from the start, and under Landlock the empty
/// directories too. Nothing is ever copied back.
///
/// The const methods but two may be called without the workers' lock.
class Shadow {
public:
    /// `rules` outlive it. Only a nested run has an `outer`.
    Shadow(const plan::Restrictions& rules, pid_t keeper, std::shared_ptr<const Shadow> outer,
           bool observed);

    /// The root of the sandbox.
    int root() const { return root_.get(); }

    /// Whether this run, or one around it, has a `hide` rule.
    bool hides() const { return hides_ || (outer_ && outer_->hides()); }
    bool holds(std::string_view path) const;
    /// False if the names in a path, which may lead through links, have nothing to do with the
    /// shadow. Only under the workers' lock.
    bool may_divert(std::string_view path) const;
    /// Where the shadow of this run, or of one around it, keeps a path that it holds.
    std::optional<Location> find(std::string_view path) const;
    /// The same, or else where the sandbox has the real file.
    Location locate(const std::string& path) const {
        return find(path).value_or(Location{root(), path});
    }
    /// The path that a file in the shadow stands for.
    std::optional<std::string> name_of(std::string_view physical) const;

    /// Whether anything beneath a real directory is hidden, or has entered the shadow.
    bool holds_beneath(const std::string& directory) const;
    /// Whether a real directory's listing is not the run's.
    bool changes_listing(const std::string& directory) const;
    /// What the run sees in a directory.
    std::vector<sys::Entry> list(const std::string& directory) const;

    /// When a write in the shadow last gave a real directory an entry, or took one away.
    std::optional<timespec> last_change(std::string_view directory) const;
    void note_change(std::string_view directory);

    /// What a directory's numbers would be if it were real. Programs take another device for a
    /// mount, and another inode for another directory. A device of 0 is unknown. Only under the
    /// workers' lock.
    belljar_identity identity_of(belljar_identity own) const;
    /// A tree has come into the shadow, or is about to leave it.
    void add_directories(const std::string& path);
    void forget_directories(const std::string& path);

    plan::Mount mount_at(std::string_view path) const;
    bool has_mounts_beneath(const std::string& directory) const;
    /// Notes that a real file is now in sight in an empty directory or an overlay, or is gone.
    void set_mount(const std::string& path, std::optional<plan::Mount::Type> type);

    /// Where a path is kept once the shadow holds it. Makes the directories above that.
    Location make_room(const std::string& path);
    /// Copies a real file, or a whole tree, into the shadow. Returns an errno.
    int copy_in(const std::string& path, std::size_t most_entries = 100'000);
    /// From now on the shadow holds the path, with whatever has been put in its room. In an empty
    /// directory it does so already, but the library must hear of a path that came `by_link`.
    void take(const std::string& path, bool by_link = false);
    /// Gives up an empty directory that it has taken, so that the sandbox's own shows again.
    void release(const std::string& directory);

private:
    using Paths = std::set<std::string, std::less<>>;

    std::string physical(std::string_view path) const;
    void make_directories(const std::string& directory);
    void set_identity(const struct stat& directory, belljar_identity identity);
    bool is_hidden(std::string_view path) const;
    bool fits(const std::string& path, std::size_t& entries, off_t& bytes) const;
    int copy_tree(const std::string& path);
    int copy_database(const std::string& path);

    const plan::Restrictions& rules_;
    std::shared_ptr<const Shadow> outer_;
    sys::Fd root_;
    const std::string directory_;
    const bool hides_; ///< The table has a `hide` row.
    Hints hints_;
    Paths rooms_;      ///< Real directories that have one of their name in the shadow.
    Paths too_busy_;   ///< Databases that could not be copied, and are not tried again.
    dev_t device_ = 0; ///< Of the shadow's directories.
    std::map<ino_t, belljar_identity> identities_; ///< Of those for which it is not their own.

    mutable std::mutex mutex_; ///< For these:
    plan::Mounts mounts_;
    Paths taken_;
    Paths changed_; ///< The directories of those.
    std::map<std::string, timespec, std::less<>> last_changes_;
};

} // namespace belljar::watch
