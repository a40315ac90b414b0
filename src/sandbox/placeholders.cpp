#include "belljar/sandbox/placeholders.hpp"

#include "belljar/plan/plan.hpp"
#include "belljar/sys/path.hpp"

#include <fcntl.h>
#include <sys/xattr.h>

#include <cstdio>

namespace belljar::sandbox {
namespace {

constexpr const char* mark = "user.belljar.placeholder";

/// A run says "I use this placeholder" or "I am removing it" by a read lock on one byte of the
/// parent directory. Nobody can write-lock a directory, so no other program is held up.
///
/// A run takes its own lock before it looks for the other kind. So if one takes a placeholder up
/// just as another removes it, at least one of the two sees the other and gives way.
class Lock {
public:
    enum Meaning { in_use, being_removed };

    /// The kernel searches a file's locks one by one. A run with very many placeholders locks the
    /// bytes of all names at once.
    Lock(int directory, const std::string& path, Meaning meaning, bool all_names = false)
        : directory_(directory), length_(all_names ? names : 1),
          start_(meaning * names +
                 (all_names ? 0
                            : static_cast<off_t>(
                                  std::hash<std::string_view>()(sys::base_name(path)) % names))) {}

    void take() const { control(F_OFD_SETLK, F_RDLCK); }
    void drop() const { control(F_OFD_SETLK, F_UNLCK); }
    bool taken_by_another() const { return control(F_OFD_GETLK, F_WRLCK) == F_RDLCK; }

private:
    static constexpr off_t names = off_t{1} << 60;

    short control(int command, short type) const {
        struct flock lock {
            .l_type = type, .l_whence = SEEK_SET, .l_start = start_, .l_len = length_
        };
        ::fcntl(directory_, command, &lock);
        return lock.l_type;
    }

    int directory_;
    off_t length_;
    off_t start_;
};

/// Returns its inode number, or 0.
ino_t make(const std::string& path, bool directory) {
    struct stat status {};
    if ((directory ? ::mkdir(path.c_str(), S_ISVTX | 0755)
                   : ::mknod(path.c_str(), S_IFREG | S_ISVTX | 0644, 0)) != 0 ||
        ::lstat(path.c_str(), &status) != 0) {
        return 0;
    }
    // Where the file system has no attributes, only this run can remove it.
    ::lsetxattr(path.c_str(), mark, &status.st_ino, sizeof status.st_ino, 0);
    return status.st_ino;
}

void remove_or_unmark(const std::string& path, ino_t made) {
    struct stat status {};
    if (made == 0) {
        ::lgetxattr(path.c_str(), mark, &made, sizeof made);
    }
    if (::lstat(path.c_str(), &status) != 0 || status.st_ino != made ||
        !plan::may_be_placeholder(status.st_mode)) {
        return;
    }
    const bool may_be_empty = S_ISDIR(status.st_mode) || status.st_size == 0;
    if (!may_be_empty || std::remove(path.c_str()) != 0) {
        ::lremovexattr(path.c_str(), mark);
        ::chmod(path.c_str(), status.st_mode & ALLPERMS & ~S_ISVTX);
    }
}

} // namespace

Placeholders::Placeholders(std::size_t count) : in_bulk_(count > 256) {}

bool Placeholders::hold(const std::string& path, bool directory) {
    if (path == "/" || held_.contains(path)) {
        return ::access(path.c_str(), F_OK) == 0;
    }
    const std::string above(sys::parent_path(path));
    if (!parents_.contains(above) && !hold(above, true)) {
        return false;
    }
    struct stat status {};
    if (::lstat(path.c_str(), &status) == 0 && !plan::may_be_placeholder(status.st_mode)) {
        return true;
    }
    sys::Fd& parent = parents_[above];
    if (!parent) {
        parent.reset(::open(above.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    }
    Lock(parent.get(), path, Lock::in_use, in_bulk_).take();
    while (Lock(parent.get(), path, Lock::being_removed).taken_by_another()) {
        ::usleep(100);
    }
    const ino_t made = make(path, directory);
    const bool there = made != 0 || errno == EEXIST;
    held_[path] = {parent.get(), made};
    return there;
}

void Placeholders::release() {
    // What lies in a directory sorts after it.
    for (auto entry = held_.rbegin(); entry != held_.rend(); ++entry) {
        const auto& [path, held] = *entry;
        const Lock being_removed(held.parent, path, Lock::being_removed);
        being_removed.take();
        Lock(held.parent, path, Lock::in_use, in_bulk_).drop();
        if (!Lock(held.parent, path, Lock::in_use).taken_by_another()) {
            remove_or_unmark(path, held.made);
        }
        being_removed.drop();
    }
    held_.clear();
}

} // namespace belljar::sandbox
