#include "belljar/sandbox/placeholders.hpp"

#include "belljar/plan/plan.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <sys/file.h>
#include <sys/socket.h>

#include <array>
#include <cstdio>

namespace belljar::sandbox {
namespace {

class Janitor {
public:
    void hold_with_parents(const std::string& path, bool directory) {
        if (path != "/" && !held_.contains(path)) {
            hold_with_parents(std::string(sys::parent_path(path)), true);
            while (!try_to_hold(path, directory)) {
            }
        }
    }

    void release() {
        // What lies in a directory sorts after it.
        for (auto entry = held_.rbegin(); entry != held_.rend(); ++entry) {
            const int fd = entry->second.get();
            struct stat status {};
            ::flock(fd, LOCK_UN);
            if (::flock(fd, LOCK_EX | LOCK_NB) != 0 || ::fstat(fd, &status) != 0 ||
                status.st_nlink == 0) {
                continue;
            }
            const bool may_be_empty = S_ISDIR(status.st_mode) || status.st_size == 0;
            if (!may_be_empty || std::remove(entry->first.c_str()) != 0) {
                ::fchmod(fd, status.st_mode & ACCESSPERMS);
            }
            ::flock(fd, LOCK_UN);
        }
    }

private:
    /// Returns false if another run removed it meanwhile.
    bool try_to_hold(const std::string& path, bool directory) {
        struct stat status {};
        const bool there = ::lstat(path.c_str(), &status) == 0;
        if (there && !plan::is_placeholder(status.st_mode)) {
            return true;
        }
        if (!there && (directory ? ::mkdir(path.c_str(), S_ISVTX | 0755)
                                 : ::mknod(path.c_str(), S_IFREG | S_ISVTX | 0644, 0)) != 0) {
            return errno != EEXIST;
        }
        sys::Fd file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
        if (!file) {
            return errno != ENOENT;
        }
        ::flock(file.get(), LOCK_SH);
        if (::fstat(file.get(), &status) == 0 && status.st_nlink == 0) {
            return false;
        }
        held_.emplace(path, std::move(file));
        return true;
    }

    std::map<std::string, sys::Fd> held_;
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
