#include "belljar/sandbox/furnish.hpp"
#include "belljar/sandbox/setup.hpp"
#include "belljar/sys/text.hpp"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include <cstdio>

namespace belljar::sandbox {
namespace {

using plan::Access;
using plan::Area;

// The new mount API, which glibc declares only from 2.36.
constexpr unsigned clone_tree = 1 | O_CLOEXEC; // OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC
constexpr unsigned recursive = 0x8000;         // AT_RECURSIVE
constexpr unsigned source_is_descriptor = 4;   // MOVE_MOUNT_F_EMPTY_PATH
/// A struct mount_attr that sets MOUNT_ATTR_RDONLY.
constexpr std::array<std::uint64_t, 4> read_only{1};

/// What the sandbox writes privately goes to one tmpfs. It is mounted here first, and the keeper
/// works inside it, so it stays in reach when the sandbox's own /tmp is put on top.
constexpr const char* staging = "/tmp";
/// Where the plan's storage on disk is, in that tmpfs.
constexpr const char* storage = "disk/";

long make_read_only(int directory, const char* path) {
    return ::syscall(SYS_mount_setattr, directory, path, AT_EMPTY_PATH | recursive, &read_only,
                     sizeof read_only);
}

long attach(const sys::Fd& tree, const std::string& path) {
    return ::syscall(SYS_move_mount, tree.get(), "", AT_FDCWD, path.c_str(), source_is_descriptor);
}

bool starts_empty(const Area& area) {
    return area.access == Access::empty || (area.access == Access::discard && !area.exists());
}

class Mounter {
public:
    explicit Mounter(const Setup& setup) : setup_(setup), plan_(setup.plan) {}

    void build() {
        setup_.check(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr),
                     "make the mounts private");
        std::vector<std::pair<const Area*, sys::Fd>> mounts;
        for (const auto& [path, area] : plan_.areas.all()) {
            if (path != "/" && !area.by_name) {
                mounts.emplace_back(&area, open_source(area));
            }
        }
        const sys::Fd disk =
            plan_.storage.empty() ? sys::Fd() : open_source({{plan_.storage}, Access::write});
        if (plan_.areas.at("/").access != Access::write) {
            setup_.check(make_read_only(AT_FDCWD, "/"), "make the file system read-only");
        }
        enter_staging(disk);
        for (const auto& [area, source] : mounts) {
            put_in_place(*area, source);
        }
        if (plan_.pid_namespace) {
            setup_.check(
                ::mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr),
                "mount", "/proc", Missing::pid_namespace);
        }
        for (const std::string& path : plan_.removals) {
            std::remove(path.c_str());
        }
    }

private:
    /// Takes hold of what an area will show, before any mount covers it.
    sys::Fd open_source(const Area& area) const {
        const std::string& path = area.file.path;
        if (starts_empty(area)) {
            return {};
        }
        if (area.access == Access::discard) {
            const int flags = (area.directory ? O_PATH : O_RDONLY) | O_CLOEXEC;
            return sys::Fd(
                setup_.check(::open(path.c_str(), flags), "open", path, Missing::overlay));
        }
        sys::Fd tree(
            setup_.check(::syscall(SYS_open_tree, AT_FDCWD, path.c_str(), clone_tree | recursive),
                         "bind", path));
        if (area.access != Access::write) {
            setup_.check(make_read_only(tree.get(), ""), "bind", path);
        }
        return tree;
    }

    void enter_staging(const sys::Fd& disk) const {
        const char* action = "mount a tmpfs on";
        setup_.check(::mount("belljar", staging, "tmpfs", 0, nullptr), action, staging);
        setup_.check(::chdir(staging), action, staging);
        if (disk) {
            ::mkdir(storage, S_IRWXU);
            setup_.check(attach(disk, storage), "bind", plan_.storage);
        }
    }

    /// Makes a directory or a file that looks like the area's own, and returns its name.
    std::string stand_in(const Area& area, bool on_disk) {
        std::string name = fmt::format("{}{}", on_disk ? storage : "", ++stand_ins_);
        const mode_t mode = !area.exists()                             ? 0755
                            : plan::may_be_placeholder(area.file.mode) ? area.file.mode & ~S_ISVTX
                                                                       : area.file.mode;
        setup_.check(
            area.directory
                ? ::mkdir(name.c_str(), mode)
                : ::mknod(name.c_str(),
                          S_IFREG | S_IWUSR | (mode & (area.exists() ? ACCESSPERMS : DEFFILEMODE)),
                          0),
            "make room in", on_disk ? plan_.storage : staging,
            on_disk ? Missing::scratch : Missing::backend);
        if (!setup_.host.only_ids && area.exists()) {
            std::ignore = ::lchown(name.c_str(), area.file.owner, area.file.group);
        }
        return name;
    }

    int overlay(const Area& area, const sys::Fd& lower) {
        const std::string upper = stand_in(area, plan_.layers_in_storage);
        ::mkdir((upper + "w").c_str(), S_IRWXU);
        // Only real root may have an overlay rename the directories that lie under it.
        const std::string options =
            fmt::format("lowerdir=/proc/self/fd/{0},upperdir={1},workdir={1}w,{2}{3}", lower.get(),
                        upper, plan_.user_namespace ? "userxattr" : "redirect_dir=on",
                        plan_.layers_in_storage ? ",volatile" : "");
        return ::mount("belljar", area.file.path.c_str(), "overlay", 0, options.c_str());
    }

    /// `original` is open if the area is a file whose content is to be copied.
    int bind_stand_in(const Area& area, const sys::Fd& original) {
        const std::string& path = area.file.path;
        const std::string name = stand_in(area, plan_.temporary_in_storage && path != "/dev/shm");
        if (original) {
            const sys::Fd file(::open(name.c_str(), O_WRONLY | O_CLOEXEC));
            if (!file || copy_content(original.get(), file.get()) < 0) {
                return -1;
            }
        }
        return ::mount(name.c_str(), path.c_str(), nullptr, MS_BIND, nullptr);
    }

    void put_in_place(const Area& area, const sys::Fd& source) {
        const std::string& path = area.file.path;
        if (plan_.areas.around(area).access == Access::empty) {
            make_parents(path);
            std::ignore =
                area.directory ? ::mkdir(path.c_str(), 0755) : ::mknod(path.c_str(), S_IFREG, 0);
        }
        if (area.access == Access::discard && area.exists()) {
            setup_.check(area.directory ? overlay(area, source) : bind_stand_in(area, source),
                         "mount", path, Missing::overlay);
        } else {
            setup_.check(source ? attach(source, path) : bind_stand_in(area, source), "mount",
                         path);
        }
    }

    const Setup& setup_;
    const plan::Plan& plan_;
    int stand_ins_ = 0;
};

} // namespace

void make_mounts(Setup& setup) {
    if (setup.plan.backend == plan::Backend::namespaces) {
        Mounter(setup).build();
    }
}

} // namespace belljar::sandbox
