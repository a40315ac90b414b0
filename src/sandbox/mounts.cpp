#include "belljar/sandbox/setup.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cstdio>

namespace belljar::sandbox {
namespace {

using plan::Mount;

// The new mount API, which glibc declares only from 2.36.
constexpr unsigned clone_tree = 1 | O_CLOEXEC; // OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC
constexpr unsigned recursive = 0x8000;         // AT_RECURSIVE
constexpr unsigned source_is_descriptor = 4;   // MOVE_MOUNT_F_EMPTY_PATH
/// A struct mount_attr that sets MOUNT_ATTR_RDONLY.
constexpr std::array<std::uint64_t, 4> read_only{1};

/// The private directories are mounted here first. The keeper works inside them, so they stay in
/// reach when the sandbox's own /tmp is put on top.
constexpr const char* staging = "/tmp";

long make_read_only(int directory, const char* path) {
    return ::syscall(SYS_mount_setattr, directory, path, AT_EMPTY_PATH | recursive, &read_only,
                     sizeof read_only);
}

long attach(const sys::Fd& tree, const std::string& path) {
    return ::syscall(SYS_move_mount, tree.get(), "", AT_FDCWD, path.c_str(), source_is_descriptor);
}

void make_mount_point(const std::string& path, bool directory) {
    if (directory) {
        sys::make_directories(path);
    } else {
        sys::make_directories(std::string(sys::parent_path(path)));
        ::mknod(path.c_str(), S_IFREG, 0);
    }
}

class Mounter {
public:
    explicit Mounter(Setup& setup) : setup_(setup), plan_(setup.plan) {}

    void build() {
        setup_.check(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr),
                     "make the mounts private");
        std::map<std::string, sys::Fd> sources;
        for (const auto& [path, mount] : plan_.mounts.all()) {
            if (path != "/") {
                (mount.covers() ? setup_.covered : sources)[path] = open_source(mount);
            }
        }
        if (plan_.mounts.at("/").type != Mount::Type::writable) {
            setup_.check(make_read_only(AT_FDCWD, "/"), "make the file system read-only");
        }
        enter_staging(sources[plan_.directories.root]);
        for (const auto& [path, mount] : plan_.mounts.all()) {
            if (path != "/") {
                put_in_place(mount, (mount.covers() ? setup_.covered : sources)[path]);
            }
        }
        if (plan_.pid_namespace) {
            setup_.check(
                ::mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr),
                "mount", "/proc", Missing::pid_namespace);
        }
    }

private:
    /// Takes hold of the real files, before any mount covers them.
    sys::Fd open_source(const Mount& mount) const {
        const std::string& path = mount.file.path;
        if (path == plan_.directories.root && !plan_.directories_on_disk) {
            return {};
        }
        if (mount.covers()) {
            return sys::Fd(::open(path.c_str(), O_PATH | O_CLOEXEC));
        }
        sys::Fd tree(
            setup_.check(::syscall(SYS_open_tree, AT_FDCWD, path.c_str(), clone_tree | recursive),
                         "bind", path));
        if (mount.type != Mount::Type::writable) {
            setup_.check(make_read_only(tree.get(), ""), "bind", path);
        }
        return tree;
    }

    void enter_staging(const sys::Fd& on_disk) const {
        const char* action = "mount the private directories on";
        setup_.check(on_disk ? attach(on_disk, staging)
                             : ::mount("belljar", staging, "tmpfs", 0, "mode=0700"),
                     action, staging);
        setup_.check(::chdir(staging), action, staging);
    }

    /// Makes a private directory that looks like the real one.
    void make_stand_in(const std::string& name, const host::Resolved& real) const {
        sys::make_directories(name);
        setup_.check(::chmod(name.c_str(), real.mode), "make room in", plan_.directories.root,
                     plan_.directories_on_disk ? Missing::scratch : Missing::backend);
        if (!setup_.host.only_ids) {
            std::ignore = ::lchown(name.c_str(), real.owner, real.group);
        }
    }

    int overlay(const Mount& mount, const sys::Fd& lower) {
        const std::string upper = fmt::format("layers/{}", ++layers_);
        make_stand_in(upper, mount.file);
        ::mkdir((upper + "w").c_str(), S_IRWXU);
        // Only real root may have an overlay rename the directories that lie under it.
        const std::string options =
            fmt::format("lowerdir=/proc/self/fd/{0},upperdir={1},workdir={1}w,{2}{3}", lower.get(),
                        upper, plan_.user_namespace ? "userxattr" : "redirect_dir=on",
                        plan_.directories_on_disk ? ",volatile" : "");
        return ::mount("belljar", mount.file.path.c_str(), "overlay", 0, options.c_str());
    }

    void put_in_place(const Mount& mount, const sys::Fd& source) {
        const std::string& path = mount.file.path;
        const std::string& root = plan_.directories.root;
        if (plan_.mounts.around(path).type == Mount::Type::empty) {
            make_mount_point(path, mount.file.is_directory());
        }
        if (mount.type == Mount::Type::overlay) {
            setup_.check(overlay(mount, source), "mount", path, Missing::overlay);
        } else if (mount.type == Mount::Type::empty || path == root) {
            const std::string name = '.' + (path == root ? "" : mount.backing.substr(root.size()));
            if (path != root) {
                make_stand_in(name, mount.file);
            }
            setup_.check(::mount(name.c_str(), path.c_str(), nullptr, MS_BIND, nullptr), "mount",
                         path);
        } else {
            setup_.check(attach(source, path), "mount", path);
        }
    }

    Setup& setup_;
    const plan::Plan& plan_;
    int layers_ = 0;
};

} // namespace

void make_mounts(Setup& setup) {
    if (setup.plan.backend == plan::Backend::namespaces) {
        Mounter(setup).build();
        make_private_directories(setup);
    }
}

/// The real directories are read-only, so the new mount is too.
void show_real_file(const Setup& setup, const std::string& path) {
    const Mount& cover = setup.plan.mounts.around(path);
    const int real = setup.covered.at(cover.file.path).get();
    const std::string name(sys::short_path(path, cover.file.path));
    ::umount2(path.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);
    std::remove(path.c_str());
    struct stat status {};
    if (::fstatat(real, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
        return;
    }
    if (const auto target = sys::read_link(name, real)) {
        std::ignore = ::symlink(target->c_str(), path.c_str());
        return;
    }
    make_mount_point(path, S_ISDIR(status.st_mode));
    attach(sys::Fd(static_cast<int>(
               ::syscall(SYS_open_tree, real, name.c_str(), clone_tree | recursive))),
           path);
}

} // namespace belljar::sandbox
