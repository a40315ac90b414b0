#pragma once

#include "belljar/sys/fd.hpp"
#include "belljar/sys/result.hpp"

#include <cstdint>
#include <cstring>
#include <map>
#include <vector>

namespace belljar::watch {

/// The error is an errno: EFAULT or ENAMETOOLONG as the call itself would give, ESRCH if the
/// process has gone, or EPERM if it is closed to the supervisor.
template <class T> using Read = tl::expected<T, int>;

/// What errno means for the call after a failed look at /proc/PID.
tl::unexpected<int> proc_error(int if_absent);

/// While it lives, this thread has a process's user and group for file access. Root without
/// CAP_SYS_PTRACE needs that to look into /proc/PID of another user.
class AsOwner {
public:
    enum class Ids { real, for_files };

    explicit AsOwner(pid_t pid, Ids ids = Ids::real);
    AsOwner(const AsOwner&) = delete;
    AsOwner& operator=(const AsOwner&) = delete;
    ~AsOwner();

    explicit operator bool() const { return changed_; }

private:
    bool changed_ = false;
    std::vector<gid_t> own_groups_;
};

template <class Look> auto as_owner_if_refused(pid_t pid, const Look& look) {
    auto result = look();
    if (!result && result.error() == EPERM) {
        if (const AsOwner owner(pid); owner) {
            result = look();
        }
    }
    return result;
}

/// What /proc/PID/fdinfo says of a descriptor.
struct Descriptor {
    int flags = 0;
    std::int64_t position = 0;
    ino_t inode = 0;
    pid_t pid = 0;        ///< For a pidfd.
    std::string protocol; ///< For a socket: "TCP", "UDPv6" and so on.
};

Read<Descriptor> describe_descriptor(pid_t pid, int fd);

/// Reads and writes the memory of the sandbox's processes.
class Inspector {
public:
    Read<std::string> read(pid_t pid, std::uint64_t address, std::size_t size) const;
    Read<std::string> read_string(pid_t pid, std::uint64_t address) const;
    template <class T> Read<T> read(pid_t pid, std::uint64_t address) const {
        return read(pid, address, sizeof(T)).map([](const std::string& bytes) {
            T object{};
            std::memcpy(&object, bytes.data(), sizeof object);
            return object;
        });
    }
    Read<void> write(pid_t pid, std::uint64_t address, std::string bytes) const;

    /// Call it before a process changes its user. From then until its next exec the kernel closes
    /// it to all without CAP_SYS_PTRACE, but a descriptor for its memory goes on working.
    void remember(pid_t pid);
    /// The working directory of such a process, or null.
    const std::string* remembered_directory(pid_t pid) const;
    void change_directory(pid_t pid, std::string directory);

private:
    struct Remembered {
        sys::Fd memory;
        std::string directory;
    };

    /// Returns how many bytes it moved.
    Read<std::size_t> transfer(pid_t pid, std::uint64_t address, char* bytes, std::size_t size,
                               bool writes) const;

    std::map<pid_t, Remembered> remembered_;
};

} // namespace belljar::watch
