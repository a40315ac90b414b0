// The writes that the supervisor makes for a process. Each starts from a descriptor for a directory
// that was reached through no link, and follows none, so it changes only the file that was judged.
#include "belljar/sys/copy.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/processes.hpp"
#include "belljar/sys/random.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/answers.hpp"
#include "belljar/watch/socket_tables.hpp"

#include <linux/audit.h>
#include <linux/limits.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/xattr.h>

#include <csignal>
#include <cstdio>

namespace belljar::watch {
namespace {

Reply result_of(long result) { return fail_with(result < 0 ? errno : 0); }

int or_error(long fd) { return fd < 0 ? -errno : static_cast<int>(fd); }

/// One entry of a directory.
struct Entry {
    explicit Entry(const Location& location)
        : name(location.path == "/" ? "." : sys::base_name(location.path)),
          directory(sys::open_directory(location.root, sys::parent_path(location.path))) {}

    int at() const { return directory.get(); }
    std::string whole() const { return sys::join_path(sys::path_of(at()), name); }

    std::string name;
    sys::Fd directory;
};

mode_t umask_of(pid_t pid) {
    return static_cast<mode_t>(std::strtoul(sys::process_status(pid, "Umask").c_str(), nullptr, 8));
}

bool has_signal_to_take(pid_t pid) {
    const auto mask = [&](const char* field) {
        return std::strtoull(sys::process_status(pid, field).c_str(), nullptr, 16);
    };
    return ((mask("SigPnd") | mask("ShdPnd")) & ~mask("SigBlk")) != 0;
}

class Carrier {
public:
    Carrier(const Case& in, const Write& write) : in_(in), write_(write), trap_(write.trap) {}

    Reply carry_out(const Location& first, const Location& second) const {
        if (!write_.second.path.empty()) {
            const Entry to(second);
            return to.directory ? move_or_link(first, to) : fail_with(errno);
        }
        if (const auto& file = write_.first.open_for_writing;
            file && trap_.action != Action::open) {
            return change(file->get());
        }
        const Entry entry(first);
        if (!entry.directory) {
            return fail_with(errno);
        }
        switch (trap_.action) {
        case Action::open: return open(entry);
        case Action::make: return write_.kind() == Kind::bind ? bind(first, entry) : make(entry);
        case Action::remove: {
            const auto caller = in_.as_caller();
            return result_of(
                ::unlinkat(entry.at(), entry.name.c_str(), static_cast<int>(trap_.flags)));
        }
        default: break;
        }
        const sys::Fd file(
            ::openat(entry.at(), entry.name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
        return file ? change(file.get()) : fail_with(errno);
    }

private:
    /// The mode of a new file. The supervisor's own umask may take away more than the caller's.
    template <class Create>
    long create(const Entry& entry, mode_t asked, const Create& call) const {
        static const mode_t own_umask = umask_of(::getpid());
        const mode_t mode = asked & ~umask_of(in_.pid());
        const auto caller = in_.as_caller();
        const long result = call(mode);
        if (struct stat made{};
            result >= 0 && (mode & own_umask) != 0 && !write_.first.exists &&
            ::fstatat(entry.at(), entry.name.c_str(), &made, AT_SYMLINK_NOFOLLOW) == 0) {
            ::fchmodat(entry.at(), entry.name.c_str(),
                       (made.st_mode & ALLPERMS) | (mode & own_umask), AT_SYMLINK_NOFOLLOW);
        }
        return result;
    }

    /// An open can wait for a FIFO's reader or for the holder of a lease. Meanwhile the caller must
    /// be able to take a signal. Returns a descriptor, or minus an errno.
    int open_existing(const Entry& entry, int flags) const {
        // The kernel's own code for a call that a signal has interrupted.
        constexpr int restart_or_interrupt = 512;
        const int must_wait = write_.first.is(S_IFIFO) ? ENXIO : EWOULDBLOCK;
        const auto attempt = [&] {
            const auto caller = in_.as_caller();
            return or_error(::openat(entry.at(), entry.name.c_str(), flags | O_NONBLOCK));
        };
        const int fd = in_.workers.unlocked([&] {
            int result = 0;
            while ((result = attempt()) == -must_wait && (flags & O_NONBLOCK) == 0) {
                if (has_signal_to_take(in_.pid()) || !in_.listener.is_waiting(in_.call)) {
                    return -restart_or_interrupt;
                }
                ::usleep(500);
            }
            return result;
        });
        if (fd >= 0) {
            ::fcntl(fd, F_SETFL, flags);
        }
        return fd;
    }

    Reply open(const Entry& entry) const {
        const int flags = static_cast<int>(trap_.flags) | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC;
        const bool exists = write_.first.is(S_IFIFO) || write_.first.is(S_IFREG);
        int fd = exists ? open_existing(entry, flags & ~O_CREAT) : 0;
        if (!exists || (fd == -ENOENT && trap_.has_flags(O_CREAT))) {
            fd = or_error(create(entry, trap_.mode, [&](mode_t mode) {
                return ::openat(entry.at(), entry.name.c_str(), flags, mode);
            }));
        }
        return fd < 0 ? fail_with(-fd) : GiveFile{sys::Fd(fd), trap_.has_flags(O_CLOEXEC)};
    }

    Reply make(const Entry& entry) const {
        const char* name = entry.name.c_str();
        if (write_.kind() == Kind::make_symlink) {
            const auto target = in_.inspector.read_string(in_.pid(), trap_.arguments[0]);
            const auto caller = in_.as_caller();
            return target ? result_of(::symlinkat(target->c_str(), entry.at(), name))
                          : fail_with(target.error());
        }
        return result_of(create(entry, trap_.value() & (S_IFMT | ALLPERMS), [&](mode_t mode) {
            return write_.kind() == Kind::make_directory
                       ? ::mkdirat(entry.at(), name, mode)
                       : ::mknodat(entry.at(), name, mode, static_cast<unsigned>(trap_.value(1)));
        }));
    }

    /// No process can bind another's socket, so the caller gets a new one in place of its own.
    Reply bind(const Location& location, const Entry& entry) const {
        const auto theirs = describe_descriptor(in_.pid(), trap_.socket);
        const int type = theirs ? type_of_local_socket(in_.pid(), theirs->inode) : 0;
        if (type == 0) {
            return fail_with(theirs ? EINVAL : theirs.error());
        }
        const sys::Fd socket(
            ::socket(AF_UNIX, type | SOCK_CLOEXEC | (theirs->flags & O_NONBLOCK), 0));
        // The name is what getsockname gives, so it is the real one where that can be.
        sockaddr_un address{AF_UNIX};
        const bool real =
            location.root == in_.host_root && location.path.size() < sizeof address.sun_path;
        const std::string name = real ? location.path : entry.whole();
        if (name.copy(address.sun_path, sizeof address.sun_path - 1) < name.size()) {
            return fail_with(ENAMETOOLONG);
        }
        const long bound = create(entry, ACCESSPERMS, [&](mode_t mode) {
            ::fchmod(socket.get(), mode);
            return ::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address);
        });
        return result_of(bound == 0 && in_.listener.replace_descriptor(in_.call, trap_.socket,
                                                                       socket.get(), theirs->flags)
                             ? 0
                             : -1);
    }

    /// The shadow and the private directories may be on another file system than the real files,
    /// though without belljar they would all be on one.
    int copy_across(const std::string& from, const Entry& to) const {
        const std::string draft =
            fmt::format("{}/.belljar-{}", sys::path_of(to.at()), sys::random_name());
        int error = sys::copy_tree(from, draft);
        const unsigned flags = trap_.action == Action::link ? RENAME_NOREPLACE : trap_.flags;
        if (error == 0 &&
            ::renameat2(AT_FDCWD, draft.c_str(), to.at(), to.name.c_str(), flags) != 0) {
            error = errno;
        }
        if (error != 0) {
            sys::remove_tree(draft);
        }
        return error;
    }

    Reply link_unnamed(const Entry& to) const {
        const std::string file = sys::path_of(write_.first.open_for_writing->get());
        const int linked =
            ::linkat(AT_FDCWD, file.c_str(), to.at(), to.name.c_str(), AT_SYMLINK_FOLLOW);
        if (linked == 0 || errno != EXDEV) {
            return result_of(linked);
        }
        const sys::Fd from(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
        const sys::Fd copy(::openat(to.at(), to.name.c_str(),
                                    O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                    write_.first.status.st_mode & ALLPERMS));
        return result_of(copy ? sys::copy_content(from.get(), copy.get()) : -1);
    }

    Reply move_or_link(const Location& first, const Entry& to) const {
        if (write_.first.path.empty()) {
            return write_.first.open_for_writing ? link_unnamed(to) : fail_with(ENOENT);
        }
        const Entry from(first);
        if (!from.directory) {
            return fail_with(errno);
        }
        const bool links = trap_.action == Action::link;
        const auto caller = in_.as_caller();
        const int result =
            links
                ? ::linkat(from.at(), from.name.c_str(), to.at(), to.name.c_str(), 0)
                : ::renameat2(from.at(), from.name.c_str(), to.at(), to.name.c_str(), trap_.flags);
        // A socket works only as the very file that was bound.
        if (result == 0 || errno != EXDEV || write_.first.is(S_IFSOCK) ||
            (!links && trap_.has_flags(RENAME_EXCHANGE))) {
            return result_of(result);
        }
        if (!links && ::faccessat(from.at(), ".", W_OK, AT_EACCESS) != 0) {
            return fail_with(errno);
        }
        const int error = copy_across(from.whole(), to);
        if (error == 0 && !links) {
            sys::remove_tree(from.whole());
        }
        return fail_with(error);
    }

    /// A user or group as the caller gave it.
    unsigned id(int index) const {
        const auto given = static_cast<unsigned>(trap_.value(index));
        // The oldest calls of 32-bit systems take 16 bits.
        if (!trap_.wide && given == UINT16_MAX) {
            return UINT32_MAX;
        }
        return given;
    }

    /// A command that runs as another user has no ids but that one, which stands for the caller's.
    int change_owner(const char* file) const {
        const auto& assumed = in_.context.run_as;
        const auto is_mapped = [&](unsigned each) { return each == assumed || each == UINT32_MAX; };
        if (assumed && !(is_mapped(id(0)) && is_mapped(id(1)))) {
            errno = EINVAL;
            return -1;
        }
        const int result = ::chown(file, id(0) == assumed ? ::geteuid() : id(0),
                                   id(1) == assumed ? ::getegid() : id(1));
        // The file system of an ordinary user's private directories can hold no other id.
        errno = errno == EOVERFLOW ? EPERM : errno;
        return result;
    }

    Read<std::array<timespec, 2>> times() const {
        const Kind kind = write_.kind();
        if (trap_.value() == 0) {
            return std::array<timespec, 2>{{{0, UTIME_NOW}, {0, UTIME_NOW}}};
        }
        std::array<std::int64_t, 4> words{};
        const bool wide = trap_.wide || trap_.call->name.ends_with("time64");
        const std::size_t count = kind == Kind::set_seconds ? 2 : 4;
        for (std::size_t index = 0; index < count; ++index) {
            const auto word =
                wide ? in_.inspector.read<std::int64_t>(in_.pid(), trap_.value() + 8 * index)
                     : in_.inspector.read<std::int32_t>(in_.pid(), trap_.value() + 4 * index)
                           .map([](std::int64_t narrow) { return narrow; });
            if (!word) {
                return tl::unexpected<int>(word.error());
            }
            words.at(index) = *word * (kind == Kind::set_microseconds && index % 2 == 1 ? 1000 : 1);
        }
        if (count == 2) {
            words = {words[0], 0, words[1], 0};
        }
        return std::array<timespec, 2>{{{words[0], words[1]}, {words[2], words[3]}}};
    }

    Reply change_attribute(const char* file) const {
        const bool sets = write_.kind() == Kind::set_attribute;
        if (sets && trap_.value(2) > XATTR_SIZE_MAX) {
            return fail_with(E2BIG);
        }
        const auto value = in_.inspector.read(in_.pid(), trap_.value(1), sets ? trap_.value(2) : 0);
        const auto name = in_.inspector.read_string(in_.pid(), trap_.value());
        if (!name || !value) {
            return fail_with(EFAULT);
        }
        // With namespaces the command lacks CAP_SYS_ADMIN, and could not read it back.
        if (name->starts_with("trusted.") && in_.scope.rules.backend == plan::Backend::namespaces) {
            return fail_with(EPERM);
        }
        const auto caller = in_.as_caller();
        return result_of(sets ? ::setxattr(file, name->c_str(), value->data(), value->size(),
                                           static_cast<int>(trap_.value(3)))
                              : ::removexattr(file, name->c_str()));
    }

    /// A 32-bit program gives truncate64 two words, which on ARM start at an even register.
    off_t length() const {
        if (trap_.call->name != "truncate64") {
            return trap_.wide ? static_cast<off_t>(trap_.value())
                              : static_cast<std::int32_t>(trap_.value());
        }
        const int low = in_.call.data.arch == AUDIT_ARCH_ARM ? 1 : 0;
        return static_cast<off_t>(trap_.value(low) | trap_.value(low + 1) << 32);
    }

    /// It keeps to the caller's limit on file size, and can wait for the holder of a lease.
    Reply truncate(const std::string& file) const {
        if (rlimit limit{}; length() > write_.first.status.st_size &&
                            ::prlimit(in_.pid(), RLIMIT_FSIZE, nullptr, &limit) == 0 &&
                            static_cast<rlim_t>(length()) > limit.rlim_cur) {
            ::syscall(SYS_tkill, in_.pid(), SIGXFSZ);
            return fail_with(EFBIG);
        }
        return in_.workers.unlocked([&] {
            const auto caller = in_.as_caller();
            return result_of(::truncate(file.c_str(), length()));
        });
    }

    /// The name in /proc leads to the very file that is open, even if that is a link.
    Reply change(int file) const {
        const std::string path = sys::path_of(file);
        if (write_.kind() == Kind::set_attribute || write_.kind() == Kind::remove_attribute) {
            return change_attribute(path.c_str());
        }
        if (write_.sets_times()) {
            const auto given = times();
            const auto caller = in_.as_caller();
            return given ? result_of(::utimensat(AT_FDCWD, path.c_str(), given->data(), 0))
                         : fail_with(given.error());
        }
        if (write_.kind() == Kind::truncate) {
            return truncate(path);
        }
        if (write_.kind() == Kind::other_metadata) {
            return fail_with(EOPNOTSUPP);
        }
        const auto caller = in_.as_caller();
        return result_of(write_.kind() == Kind::change_mode ? ::chmod(path.c_str(), trap_.value())
                                                            : change_owner(path.c_str()));
    }

    const Case& in_;
    const Write& write_;
    const Trap& trap_;
};

} // namespace

Reply carry_out(const Case& in, const Write& write, const Location& first, const Location& second) {
    return Carrier(in, write).carry_out(first, second);
}

} // namespace belljar::watch
