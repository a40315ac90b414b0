#include "belljar/sys/files.hpp"

#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <dirent.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <climits>

namespace belljar::sys {
namespace {

/// Whether a failed call is worth repeating. An inherited descriptor may be non-blocking.
bool can_retry(int fd, short event) {
    pollfd ready{fd, event, 0};
    return errno == EINTR || (errno == EAGAIN && (::poll(&ready, 1, -1) >= 0 || errno == EINTR));
}

Result<std::string> read_named(int fd, std::size_t limit, std::string_view name) {
    std::string content;
    std::array<char, 8192> buffer;
    for (ssize_t size = 0; (size = ::read(fd, buffer.data(), buffer.size())) != 0;) {
        if (size > 0) {
            content.append(buffer.data(), size);
        } else if (!can_retry(fd, POLLIN)) {
            return fail_errno(fmt::format("cannot read {}", name));
        }
        if (content.size() > limit) {
            return fail(fmt::format("{} is larger than the limit of {} bytes", name, limit));
        }
    }
    return content;
}

/// An O_PATH descriptor, with openat2's limits on how the path is resolved.
Fd open_limited(int directory, const char* path, unsigned flags, unsigned limits) {
    open_how how{.flags = flags | O_PATH | O_CLOEXEC, .resolve = limits};
    return Fd(static_cast<int>(::syscall(SYS_openat2, directory, path, &how, sizeof how)));
}

} // namespace

Result<std::string> read_all(int fd, std::size_t limit) {
    return read_named(fd, limit, "the input");
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
    const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
    if (!file) {
        const int error = errno;
        return fail_errno("cannot read " + path, error);
    }
    return read_named(file.get(), limit, path);
}

Result<> write_all(int fd, std::string_view data) {
    while (!data.empty()) {
        const ssize_t size = ::write(fd, data.data(), data.size());
        if (size >= 0) {
            data.remove_prefix(size);
        } else if (!can_retry(fd, POLLOUT)) {
            return fail_errno("cannot write");
        }
    }
    return {};
}

Result<Fd> memory_file(const char* name) {
    Fd file(::memfd_create(name, MFD_CLOEXEC));
    if (!file) {
        return fail_errno("cannot make a file in memory");
    }
    return file;
}

Fd open_without_links(int directory, const char* path) {
    return open_limited(directory, path, O_NOFOLLOW, RESOLVE_NO_SYMLINKS);
}

Fd open_in_root(int root, const char* path) {
    return open_limited(root, path, O_NOFOLLOW, RESOLVE_IN_ROOT);
}

Fd open_directory(int root, std::string_view path) {
    constexpr int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
    const std::string whole = fmt::format("./{}", path);
    Fd at = open_limited(root, whole.c_str(), flags, RESOLVE_NO_SYMLINKS);
    // Some containers refuse that call.
    if (at || (errno != ENAMETOOLONG && errno != ENOSYS && errno != EPERM)) {
        return at;
    }
    at.reset(::openat(root, ".", flags));
    for (std::string_view name; at && !(name = next_component(path)).empty();) {
        at.reset(::openat(at.get(), std::string(name).c_str(), flags | O_NOFOLLOW));
    }
    return at;
}

std::string path_of(int fd) { return fmt::format("/proc/self/fd/{}", fd); }

std::optional<std::string> read_link(const std::string& path, int directory) {
    std::array<char, PATH_MAX> buffer;
    const ssize_t size = ::readlinkat(directory, path.c_str(), buffer.data(), buffer.size());
    if (size < 0) {
        return std::nullopt;
    }
    return std::string(buffer.data(), size);
}

std::vector<Entry> list_entries(const std::string& path, int directory) {
    std::vector<Entry> entries;
    const Fd listed(::openat(directory, path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    alignas(dirent64) std::array<char, 8192> buffer;
    for (ssize_t size = 0; (size = ::getdents64(listed.get(), buffer.data(), buffer.size())) > 0;) {
        for (ssize_t at = 0; at < size;) {
            const auto* entry = reinterpret_cast<const dirent64*>(&buffer[at]);
            const std::string_view name = entry->d_name;
            if (name != "." && name != "..") {
                entries.push_back({std::string(name), entry->d_type, entry->d_ino});
            }
            at += entry->d_reclen;
        }
    }
    return entries;
}

std::vector<std::string> list_directory(const std::string& path, int directory) {
    std::vector<std::string> names;
    for (Entry& entry : list_entries(path, directory)) {
        names.push_back(std::move(entry.name));
    }
    return names;
}

bool walk(const std::string& directory, const Visitor& visit) {
    for (auto& [name, type, inode] : list_entries(directory)) {
        const std::string path = join_path(directory, name);
        if (struct stat status{}; type == DT_UNKNOWN && ::lstat(path.c_str(), &status) == 0) {
            type = IFTODT(status.st_mode);
        }
        const Next next = visit(path, type);
        if (next == Next::stop || (next == Next::enter && type == DT_DIR && !walk(path, visit))) {
            return false;
        }
    }
    return true;
}

void make_directories(const std::string& path, mode_t mode) {
    if (::mkdir(path.c_str(), mode) != 0 && errno == ENOENT && path.rfind('/') + 1 > 1) {
        make_directories(std::string(parent_path(path)), mode);
        ::mkdir(path.c_str(), mode);
    }
}

int copy_content(int from, int to) {
    ssize_t size = 0;
    while ((size = ::sendfile(to, from, nullptr, INT_MAX)) > 0) {
    }
    return static_cast<int>(size);
}

} // namespace belljar::sys
