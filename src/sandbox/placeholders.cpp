#include "belljar/sandbox/placeholders.hpp"

#include "belljar/plan/plan.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <cstdio>

namespace belljar::sandbox {
namespace {

/// What a janitor says of one placeholder, by a read lock on a byte of its directory. Nobody can
/// write-lock a directory, so these never hold up a program that locks the placeholder itself.
class Flag {
public:
    enum Meaning { in_use, being_removed };

    Flag(int directory, const std::string& path, Meaning meaning)
        : directory_(directory),
          byte_(static_cast<off_t>(std::hash<std::string_view>()(sys::base_name(path)) >> 3) * 2 +
                meaning) {}

    void raise() const { control(F_OFD_SETLK, F_RDLCK); }
    void lower() const { control(F_OFD_SETLK, F_UNLCK); }
    bool raised_by_another() const { return control(F_OFD_GETLK, F_WRLCK) == F_RDLCK; }

private:
    short control(int command, short type) const {
        struct flock lock {
            .l_type = type, .l_whence = SEEK_SET, .l_start = byte_, .l_len = 1
        };
        ::fcntl(directory_, command, &lock);
        return lock.l_type;
    }

    int directory_;
    off_t byte_;
};

/// Each raises its own flag before it looks at the other kind, so a placeholder is never removed
/// by one janitor after another has taken it up.
class Janitor {
public:
    void hold_with_parents(const std::string& path, bool directory) {
        if (path != "/" && !held_.contains(path)) {
            hold_with_parents(std::string(sys::parent_path(path)), true);
            hold(path, directory);
        }
    }

    void release() {
        // What lies in a directory sorts after it.
        for (auto entry = held_.rbegin(); entry != held_.rend(); ++entry) {
            const auto& [path, parent] = *entry;
            const Flag in_use(parent, path, Flag::in_use);
            const Flag being_removed(parent, path, Flag::being_removed);
            being_removed.raise();
            in_use.lower();
            if (!in_use.raised_by_another()) {
                remove_or_unmark(path);
            }
            being_removed.lower();
        }
    }

private:
    void hold(const std::string& path, bool directory) {
        struct stat status {};
        if (::lstat(path.c_str(), &status) == 0 && !plan::is_placeholder(status.st_mode)) {
            return;
        }
        const std::string above(sys::parent_path(path));
        sys::Fd& parent = parents_[above];
        if (!parent) {
            parent.reset(::open(above.c_str(), O_RDONLY | O_DIRECTORY));
        }
        if (!parent) {
            return;
        }
        Flag(parent.get(), path, Flag::in_use).raise();
        while (Flag(parent.get(), path, Flag::being_removed).raised_by_another()) {
            ::usleep(100);
        }
        held_.emplace(path, parent.get());
        if (directory) {
            ::mkdir(path.c_str(), S_ISVTX | 0755);
        } else {
            ::mknod(path.c_str(), S_IFREG | S_ISVTX | 0644, 0);
        }
    }

    static void remove_or_unmark(const std::string& path) {
        struct stat status {};
        if (::lstat(path.c_str(), &status) != 0 || !plan::is_placeholder(status.st_mode)) {
            return;
        }
        const bool may_be_empty = S_ISDIR(status.st_mode) || status.st_size == 0;
        if (!may_be_empty || std::remove(path.c_str()) != 0) {
            ::chmod(path.c_str(), status.st_mode & ALLPERMS & ~S_ISVTX);
        }
    }

    std::map<std::string, sys::Fd> parents_;
    std::map<std::string, int> held_; ///< With the descriptor of its parent.
};

[[noreturn]] void be_janitor(const std::vector<plan::Area>& areas, int lifeline) {
    ::setsid();
    ::umask(S_IWGRP | S_IWOTH);
    // It keeps stdout and stderr, so whoever reads those to their end finds the checkout clean.
    for (const std::string& name : sys::list_directory("/proc/self/fd")) {
        if (const int fd = static_cast<int>(sys::parse_number(name).value_or(0));
            fd > 2 && fd != lifeline) {
            ::close(fd);
        }
    }
    Janitor janitor;
    for (const plan::Area& area : areas) {
        janitor.hold_with_parents(area.file.path, area.directory);
    }
    char byte = 0;
    ::send(lifeline, &byte, 1, MSG_NOSIGNAL);
    while (::read(lifeline, &byte, 1) < 0 && errno == EINTR) {
    }
    janitor.release();
    ::_exit(0);
}

} // namespace

Result<Placeholders> Placeholders::hold(const std::vector<plan::Area>& areas) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        return fail_errno("cannot make a socket pair");
    }
    sys::Fd ours(ends[0]);
    sys::Fd theirs(ends[1]);
    auto janitor = Child::spawn([&] {
        const pid_t pid = ::fork();
        if (pid == 0) {
            // First, so that there is a descriptor to spare for finding the others.
            ours.reset();
            be_janitor(areas, theirs.get());
        }
        return pid;
    });
    if (!janitor) {
        return fail_errno("cannot start a process", janitor.error());
    }
    theirs.reset();
    char byte = 0;
    while (::read(ours.get(), &byte, 1) < 0 && errno == EINTR) {
    }
    return Placeholders(std::move(*janitor), std::move(ours));
}

} // namespace belljar::sandbox
