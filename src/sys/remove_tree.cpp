#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <dirent.h>
#include <sys/stat.h>

#include <cstdio>

namespace belljar::sys {
namespace {

/// Deeper directories are moved to the top first, so that depth costs no descriptors or stack.
constexpr int deepest = 32;
/// A tree that something still writes to is given up on after this many passes in vain.
constexpr int most_passes = 3;

struct Mount {
    std::uint64_t id = 0;
    std::uint32_t major = 0;
    std::uint32_t minor = 0;
    bool operator==(const Mount&) const = default;
};

Mount mount_of(int fd) {
    struct statx status {};
    ::statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &status);
    return {status.stx_mnt_id, status.stx_dev_major, status.stx_dev_minor};
}

Fd open_entry(int parent, const char* name) {
    return Fd(::openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

class Remover {
public:
    explicit Remover(int top) : top_(top), mount_(mount_of(top)) {}

    /// Returns whether it moved directories to the top, which then needs another pass.
    bool clear_top() {
        const unsigned before = moved_;
        clear(top_, 0);
        return moved_ != before;
    }

private:
    /// Through the descriptor, so that a link put in the directory's place is not followed.
    static void unlock(int directory) {
        if (::faccessat(directory, ".", R_OK | W_OK | X_OK, 0) != 0) {
            ::chmod(path_of(directory).c_str(), S_IRWXU);
        }
    }

    void clear(int directory, int depth) {
        unlock(directory);
        for (const auto& [name, type, inode] : list_entries(".", directory)) {
            if (::unlinkat(directory, name.c_str(), type == DT_DIR ? AT_REMOVEDIR : 0) == 0) {
                continue;
            }
            const Fd child = open_entry(directory, name.c_str());
            if (!child || mount_of(child.get()) != mount_) {
                continue;
            }
            if (depth < deepest) {
                clear(child.get(), depth + 1);
                ::unlinkat(directory, name.c_str(), AT_REMOVEDIR);
                continue;
            }
            unlock(child.get());
            if (::renameat(directory, name.c_str(), top_, fmt::format(".deep{}", moved_).c_str()) ==
                0) {
                ++moved_;
            }
        }
    }

    int top_;
    Mount mount_;
    unsigned moved_ = 0;
};

} // namespace

bool remove_tree(const std::string& path) {
    const Fd top = open_entry(AT_FDCWD, path.c_str());
    if (!top) {
        return ::unlink(path.c_str()) == 0 || errno == ENOENT;
    }
    Remover remover(top.get());
    for (int pass = 0; pass < most_passes; ++pass) {
        while (remover.clear_top()) {
        }
        if (::rmdir(path.c_str()) == 0 || errno == ENOENT) {
            return true;
        }
    }
    return false;
}

} // namespace belljar::sys
