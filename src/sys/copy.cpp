#include "belljar/sys/copy.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <linux/limits.h>
#include <sys/xattr.h>

#include <array>

namespace belljar::sys {
namespace {

Fd open_regular(const std::string& path, int flags) {
    return Fd(::open(path.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR));
}

int copy_regular(const std::string& from, const std::string& to, Content content) {
    const Fd source = content == Content::copied ? open_regular(from, O_RDONLY) : Fd();
    if (content == Content::copied && !source) {
        return -1;
    }
    const Fd target = open_regular(to, O_WRONLY | O_CREAT | O_EXCL);
    if (target && source && copy_content(source.get(), target.get()) != 0) {
        const int error = errno;
        ::unlink(to.c_str());
        errno = error;
        return -1;
    }
    return target ? 0 : -1;
}

} // namespace

int copy_entry(const std::string& from, const struct stat& status, const std::string& to,
               Content content) {
    if (S_ISDIR(status.st_mode)) {
        return ::mkdir(to.c_str(), S_IRWXU) == 0 || errno == EEXIST ? 0 : errno;
    }
    const int made = S_ISREG(status.st_mode) ? copy_regular(from, to, content)
                     : S_ISLNK(status.st_mode)
                         ? ::symlink(read_link(from).value_or("").c_str(), to.c_str())
                         : ::mknod(to.c_str(), status.st_mode, status.st_rdev);
    if (made != 0) {
        return errno;
    }
    copy_metadata(from, status, to);
    return 0;
}

void copy_metadata(const std::string& from, const struct stat& status, const std::string& to) {
    std::string names(std::max<ssize_t>(::llistxattr(from.c_str(), nullptr, 0), 0), '\0');
    if (!names.empty() && ::llistxattr(from.c_str(), names.data(), names.size()) > 0) {
        std::string value(XATTR_SIZE_MAX, '\0');
        for (const std::string_view each : split(names, '\0')) {
            const std::string name(each);
            const ssize_t size =
                ::lgetxattr(from.c_str(), name.c_str(), value.data(), value.size());
            if (size >= 0) {
                ::lsetxattr(to.c_str(), name.c_str(), value.data(), size, 0);
            }
        }
    }
    std::ignore = ::lchown(to.c_str(), status.st_uid, status.st_gid);
    if (!S_ISLNK(status.st_mode)) {
        ::chmod(to.c_str(), status.st_mode & ALLPERMS);
    }
    const std::array times{status.st_atim, status.st_mtim};
    ::utimensat(AT_FDCWD, to.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

int copy_tree(const std::string& from, const std::string& to) {
    struct stat status {};
    if (::lstat(from.c_str(), &status) != 0) {
        return errno;
    }
    int error = copy_entry(from, status, to, Content::copied);
    if (error == 0 && S_ISDIR(status.st_mode)) {
        for (const std::string& name : list_directory(from)) {
            error = error != 0 ? error : copy_tree(join_path(from, name), join_path(to, name));
        }
        copy_metadata(from, status, to);
    }
    return error;
}

tl::expected<bool, int> refresh_copy(const std::string& from, const std::string& to) {
    const Fd source = open_regular(from, O_RDONLY);
    if (!source && errno == ENOENT) {
        return ::unlink(to.c_str()) == 0;
    }
    // The last refresh gave it the mode of the original, which may be read-only.
    ::fchmodat(AT_FDCWD, to.c_str(), S_IRUSR | S_IWUSR, AT_SYMLINK_NOFOLLOW);
    const Fd target = source ? open_regular(to, O_RDWR | O_CREAT) : Fd();
    struct stat status {};
    if (!target || ::fstat(source.get(), &status) != 0) {
        return tl::unexpected<int>(errno);
    }
    constexpr std::size_t block = 1 << 16;
    std::string now(block, '\0');
    std::string before(block, '\0');
    bool differed = false;
    off_t at = 0;
    for (ssize_t size = 0; (size = ::pread(source.get(), now.data(), block, at)) != 0; at += size) {
        const bool same = size > 0 && ::pread(target.get(), before.data(), size, at) == size &&
                          now.compare(0, size, before, 0, size) == 0;
        errno = size < 0 ? errno : ENOSPC;
        if (!same && (size < 0 || ::pwrite(target.get(), now.data(), size, at) != size)) {
            return tl::unexpected<int>(errno);
        }
        differed = differed || !same;
    }
    differed = differed || ::lseek(target.get(), 0, SEEK_END) != at;
    std::ignore = ::ftruncate(target.get(), at);
    copy_metadata(from, status, to);
    return differed;
}

} // namespace belljar::sys
