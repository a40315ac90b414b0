#include "belljar/watch/inspector.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/processes.hpp"
#include "belljar/sys/text.hpp"

#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include <array>
#include <climits>
#include <cstring>

namespace belljar::watch {
namespace {

Read<sys::Fd> open_memory(pid_t pid, int access) {
    return as_owner_if_refused(pid, [&]() -> Read<sys::Fd> {
        sys::Fd file(::open(fmt::format("/proc/{}/mem", pid).c_str(), access | O_CLOEXEC));
        return file ? Read<sys::Fd>(std::move(file)) : proc_error(ESRCH);
    });
}

/// A read gives nothing at all, and not an error, once the process has exited or executed.
bool is_stale(const sys::Fd& memory) {
    char byte = 0;
    return ::pread(memory.get(), &byte, 1, 0) == 0;
}

} // namespace

tl::unexpected<int> proc_error(int if_absent) {
    if (errno == ENOENT) {
        return tl::unexpected<int>(if_absent);
    }
    return tl::unexpected<int>(errno == EACCES ? EPERM : errno);
}

AsOwner::AsOwner(pid_t pid, Ids ids) {
    if (::geteuid() != 0) {
        return;
    }
    // The ids are the real, the effective, the saved and that for files.
    const auto id = [&](const char* field) {
        const std::string line = sys::process_status(pid, field);
        const auto all = sys::split(line, '\t');
        return sys::parse_number(ids == Ids::real ? all.front() : all.back()).value_or(0);
    };
    std::vector<gid_t> groups;
    const std::string listed = sys::process_status(pid, "Groups");
    for (const std::string_view group : sys::split(listed, ' ')) {
        if (const auto number = sys::parse_number(group)) {
            groups.push_back(*number);
        }
    }
    own_groups_.resize(std::max(::getgroups(0, nullptr), 0));
    std::ignore = ::getgroups(static_cast<int>(own_groups_.size()), own_groups_.data());
    // glibc's setgroups would change every thread.
    ::syscall(SYS_setgroups, groups.size(), groups.data());
    ::setfsgid(id("Gid"));
    ::setfsuid(id("Uid"));
    changed_ = true;
}

AsOwner::~AsOwner() {
    if (changed_) {
        const int error = errno;
        ::setfsuid(::geteuid());
        ::setfsgid(::getegid());
        ::syscall(SYS_setgroups, own_groups_.size(), own_groups_.data());
        ::prctl(PR_SET_DUMPABLE, 1);
        errno = error;
    }
}

Read<Descriptor> describe_descriptor(pid_t pid, int fd) {
    return as_owner_if_refused(pid, [&]() -> Read<Descriptor> {
        const std::string link = fmt::format("/proc/{}/fd/{}", pid, fd);
        struct stat status {};
        if (::stat(link.c_str(), &status) != 0) {
            return proc_error(EBADF);
        }
        const std::string text =
            '\n' + sys::read_file(fmt::format("/proc/{}/fdinfo/{}", pid, fd)).value_or("");
        const auto field = [&](std::string_view label, int base) {
            const std::size_t at = text.find(label);
            return at == text.npos ? 0 : std::strtoll(&text[at + label.size()], nullptr, base);
        };
        std::array<char, 32> protocol{};
        if (S_ISSOCK(status.st_mode)) {
            ::getxattr(link.c_str(), "system.sockprotoname", protocol.data(), protocol.size() - 1);
        }
        return Descriptor{static_cast<int>(field("\nflags:", 8)), field("\npos:", 10),
                          status.st_ino, static_cast<pid_t>(field("\nPid:", 10)), protocol.data()};
    });
}

Read<std::size_t> Inspector::transfer(pid_t pid, std::uint64_t address, char* bytes,
                                      std::size_t size, bool writes) const {
    const iovec here{bytes, size};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's.
    const iovec there{reinterpret_cast<void*>(address), size};
    ssize_t moved =
        (writes ? ::process_vm_writev : ::process_vm_readv)(pid, &here, 1, &there, 1, 0);
    if (moved < 0 && (errno == EFAULT || errno == ESRCH)) {
        return tl::unexpected<int>(errno);
    }
    // Some containers and agents' sandboxes refuse those two calls, and not this file.
    if (moved < 0) {
        const auto opened = open_memory(pid, writes ? O_WRONLY : O_RDONLY);
        const auto kept = opened ? remembered_.end() : remembered_.find(sys::process_of(pid));
        if (!opened && (kept == remembered_.end() || is_stale(kept->second.memory))) {
            return tl::unexpected<int>(opened.error());
        }
        const int file = opened ? opened->get() : kept->second.memory.get();
        const auto offset = static_cast<off_t>(address);
        moved = writes ? ::pwrite(file, bytes, size, offset) : ::pread(file, bytes, size, offset);
        if (moved < 0 && errno != EIO && errno != EINVAL) {
            return tl::unexpected<int>(errno);
        }
    }
    return moved > 0 ? Read<std::size_t>(moved) : tl::unexpected<int>(EFAULT);
}

Read<std::string> Inspector::read(pid_t pid, std::uint64_t address, std::size_t size) const {
    std::string bytes(size, '\0');
    const auto got =
        size == 0 ? Read<std::size_t>(0) : transfer(pid, address, bytes.data(), size, false);
    if (got != size) {
        return tl::unexpected<int>(got ? EFAULT : got.error());
    }
    return bytes;
}

Read<std::string> Inspector::read_string(pid_t pid, std::uint64_t address) const {
    // Pieces end on multiples of their size, so none reaches into a page that the string does not.
    constexpr std::size_t piece = 512;
    std::string text;
    std::array<char, piece> buffer;
    while (text.size() < PATH_MAX) {
        const std::uint64_t at = address + text.size();
        const auto got = transfer(pid, at, buffer.data(), piece - at % piece, false);
        if (!got) {
            return tl::unexpected<int>(got.error());
        }
        const std::size_t length = strnlen(buffer.data(), *got);
        text.append(buffer.data(), length);
        if (length < *got) {
            return text;
        }
    }
    return tl::unexpected<int>(ENAMETOOLONG);
}

Read<void> Inspector::write(pid_t pid, std::uint64_t address, std::string bytes) const {
    const auto put = transfer(pid, address, bytes.data(), bytes.size(), true);
    return put == bytes.size() ? Read<void>() : tl::unexpected<int>(put ? EFAULT : put.error());
}

void Inspector::remember(pid_t pid) {
    std::erase_if(remembered_, [](const auto& entry) {
        return is_stale(entry.second.memory) || !sys::find_process(entry.first);
    });
    auto memory = open_memory(pid, O_RDWR);
    auto directory = sys::read_link(fmt::format("/proc/{}/cwd", pid));
    if (memory && directory) {
        remembered_[sys::process_of(pid)] = {std::move(*memory), std::move(*directory)};
    }
}

const std::string* Inspector::remembered_directory(pid_t pid) const {
    const auto found = remembered_.find(sys::process_of(pid));
    return found == remembered_.end() || found->second.directory.empty() ? nullptr
                                                                         : &found->second.directory;
}

void Inspector::change_directory(pid_t pid, std::string directory) {
    if (const auto found = remembered_.find(sys::process_of(pid)); found != remembered_.end()) {
        found->second.directory = std::move(directory);
    }
}

} // namespace belljar::watch
