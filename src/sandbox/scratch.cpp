#include "belljar/sandbox/scratch.hpp"

#include "belljar/host/features.hpp"
#include "belljar/plan/environment.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/random.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/nesting.hpp"

#include <sys/file.h>
#include <sys/stat.h>

namespace belljar::sandbox {
namespace {

bool is_ours(const std::string& base) {
    struct stat status {};
    if (::lstat(base.c_str(), &status) != 0) {
        return false;
    }
    errno = EACCES;
    return S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() &&
           (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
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
        if (name.starts_with(plan::kept_prefix)) {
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

/// Inside another run, that is its TMPDIR.
std::vector<host::TemporaryDirectory>
places_for_scratch(std::vector<host::TemporaryDirectory> usual) {
    const std::string outer = watch::outer_temporary_directory();
    return outer.empty() ? std::move(usual) : std::vector<host::TemporaryDirectory>{{outer}};
}

} // namespace

std::string Scratch::new_name() { return sys::random_name().substr(0, 3); }

std::optional<Scratch> Scratch::create_at(const std::string& path) {
    constexpr int most_tries = 100;
    const std::string base(sys::parent_path(path));
    // Root's command may start a child under another user, who must be able to pass through.
    const mode_t mode = ::geteuid() == 0 ? 0711 : 0700;
    // ENOENT: another run has just removed the empty base, or swept the new directory.
    errno = ENOENT;
    for (int tries = 0; tries < most_tries && errno == ENOENT; ++tries) {
        if ((::mkdir(base.c_str(), mode) == 0 || (errno == EEXIST && is_ours(base))) &&
            ::mkdir(path.c_str(), S_IRWXU) == 0) {
            if (sys::Fd held = lock(path)) {
                return Scratch(path, std::move(held));
            }
        }
    }
    return std::nullopt;
}

Result<Scratch> Scratch::create(Kind kind) {
    std::optional<Error> first_error;
    for (const host::TemporaryDirectory& shared :
         places_for_scratch(host::presume_features().temporary)) {
        const std::string base = shared.base(::geteuid());
        if (auto made =
                create_at(fmt::format("{}/{}{}", base, kind == Kind::kept ? plan::kept_prefix : "",
                                      sys::random_name()))) {
            made->keep_ = kind == Kind::kept;
            return std::move(*made);
        }
        first_error =
            first_error.value_or(fail_errno("cannot make a private directory in " + base).value());
    }
    return fail(first_error->message);
}

void Scratch::sweep() {
    for (const host::TemporaryDirectory& shared :
         places_for_scratch(host::temporary_directories())) {
        if (const std::string base = shared.base(::geteuid()); is_ours(base)) {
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
