#include "belljar/sandbox/scratch.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/random.hpp"
#include "belljar/sys/text.hpp"

#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>

namespace belljar::sandbox {
namespace {

constexpr std::array<const char*, 3> shared_directories{"/tmp", "/var/tmp", "/dev/shm"};
constexpr std::string_view kept_prefix = "kept-";

/// One directory for each user, so that a sweep need not read all of /tmp.
std::string base_in(const char* shared) {
    return fmt::format("{}/belljar-{}", shared, ::geteuid());
}

bool is_ours(const std::string& base) {
    struct stat status {};
    if (::lstat(base.c_str(), &status) != 0) {
        return false;
    }
    errno = EACCES;
    return S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() &&
           (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

/// Making and removing directories in memory takes a tenth of the time. A container's /dev/shm is
/// too small for that, and cannot hold programs.
bool is_roomy_memory(const char* directory) {
    constexpr std::uint64_t roomy = std::uint64_t{1} << 30;
    struct statfs system {};
    return ::statfs(directory, &system) == 0 && system.f_type == TMPFS_MAGIC &&
           (system.f_flags & ST_NOEXEC) == 0 && system.f_bavail * system.f_bsize >= roomy;
}

/// A run holds this lock for as long as it lives; whoever else gets it may remove the directory.
sys::Fd lock(const std::string& path) {
    sys::Fd directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    struct stat status {};
    if (directory && (::flock(directory.get(), LOCK_EX | LOCK_NB) != 0 ||
                      ::fstat(directory.get(), &status) != 0 || status.st_nlink == 0)) {
        directory.reset();
        errno = ENOENT;
    }
    return directory;
}

void sweep_base(const std::string& base) {
    for (const std::string& name : sys::list_directory(base)) {
        if (name.starts_with(kept_prefix)) {
            continue;
        }
        const std::string path = sys::join_path(base, name);
        sys::Fd held = lock(path);
        if (!held && errno == EACCES && ::chmod(path.c_str(), S_IRWXU) == 0) {
            held = lock(path);
        }
        if (held) {
            sys::remove_tree(path);
        }
    }
    ::rmdir(base.c_str());
}

} // namespace

Result<Scratch> Scratch::create(Kind kind) {
    constexpr int most_tries = 100;
    int first_error = 0;
    auto candidates = shared_directories;
    const bool keep = kind == Kind::kept;
    if (kind == Kind::quick && is_roomy_memory(candidates.back())) {
        std::rotate(candidates.begin(), candidates.end() - 1, candidates.end());
    } else if (kind == Kind::on_disk) {
        std::swap(candidates[0], candidates[1]);
    }
    for (const char* shared : candidates) {
        const std::string base = base_in(shared);
        // ENOENT: another run has just removed the empty base, or swept the new directory.
        errno = ENOENT;
        for (int tries = 0; tries < most_tries && errno == ENOENT; ++tries) {
            std::string path =
                fmt::format("{}/{}{}", base, keep ? kept_prefix : "", sys::random_name());
            if ((::mkdir(base.c_str(), S_IRWXU) != 0 && (errno != EEXIST || !is_ours(base))) ||
                ::mkdir(path.c_str(), S_IRWXU) != 0) {
                continue;
            }
            if (sys::Fd held = lock(path)) {
                return Scratch(std::move(path), std::move(held), keep);
            }
        }
        first_error = first_error != 0 ? first_error : errno;
    }
    return fail_errno("cannot make a private directory in " + base_in(candidates[0]), first_error);
}

void Scratch::sweep() {
    for (const char* shared : shared_directories) {
        if (const std::string base = base_in(shared); is_ours(base)) {
            sweep_base(base);
        }
    }
}

Scratch::~Scratch() {
    if (lock_ && !keep_) {
        sys::remove_tree(path_);
        ::rmdir(std::string(sys::parent_path(path_)).c_str());
    }
}

} // namespace belljar::sandbox
