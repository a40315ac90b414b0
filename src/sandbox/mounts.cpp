#include "belljar/host/privileges.hpp"
#include "belljar/sandbox/setup.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/random.hpp"
#include "belljar/sys/text.hpp"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <climits>

namespace belljar::sandbox {
namespace {

using plan::Access;
using plan::Area;

/// All private storage is one tmpfs. It is mounted here while the sandbox is built, and the keeper
/// works inside it, so it stays in reach when the real view of this directory is put on top.
constexpr const char* workshop = "/tmp";

/// The sandbox's mount table. First it takes hold of all that will be shown, then it makes the
/// host's tree read-only, and then it puts each area in place, the outer ones first.
class Mounter {
public:
    Mounter(Script& script, const Design& design) : script_(script), design_(design) {
        for (const auto& [path, area] : areas().all()) {
            if (path != "/" && !area.by_name) {
                mounts_.push_back({&area});
            }
        }
        show_as_it_is(host::real_disk().resolve(workshop), std::nullopt);
        if (!design.site.pid_namespace) {
            show_as_it_is({"/proc", host::FileType::directory}, Access::write);
        }
    }

    void build() {
        script_.doing("make the mounts private");
        script_.call(SYS_mount, 0, "/", 0, MS_REC | MS_PRIVATE, 0);
        constexpr std::size_t many = 200;
        if (rlimit limit{}; mounts_.size() > many && ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
            limit.rlim_cur = limit.rlim_max;
            script_.call(SYS_prlimit64, 0, RLIMIT_NOFILE, script_.hold(limit), 0);
        }
        for (Mount& mount : mounts_) {
            mount.source = take_hold(*mount.area);
        }
        const std::string layers = design_.site.layers.value_or("");
        const int disk = layers.empty() ? -1 : take_hold({{layers}, Access::write});
        if (areas().at("/").access != Access::write) {
            script_.doing("make the file system read-only");
            make_read_only(AT_FDCWD, "/");
        }
        open_workshop(disk);
        for (const Mount& mount : mounts_) {
            put_in_place(*mount.area, mount.source);
        }
        finish();
    }

private:
    struct Mount {
        const Area* area;
        int source = -1;
    };

    const plan::Areas& areas() const { return design_.plan.areas; }

    void show_as_it_is(host::Resolved file, std::optional<Access> access) {
        if (!areas().all().contains(file.path)) {
            const Access around = areas().at(file.path).access;
            extra_.push_back({std::move(file), access.value_or(around)});
            mounts_.insert(mounts_.begin(), {&extra_.back()});
        }
    }

    void make_read_only(int directory, const char* path) {
        static constexpr mount_attr read_only{.attr_set = MOUNT_ATTR_RDONLY};
        script_.call(SYS_mount_setattr, directory, path, AT_EMPTY_PATH | AT_RECURSIVE, &read_only,
                     sizeof read_only);
    }

    int take_hold(const Area& area) {
        const std::string& path = area.file.path;
        if (area.access == Access::empty) {
            return -1;
        }
        if (area.access == Access::discard) {
            script_.doing("open", path, Lack::overlay);
            return script_.open(SYS_openat, AT_FDCWD, path,
                                (area.directory ? O_PATH : O_RDONLY) | O_CLOEXEC);
        }
        script_.doing("bind", path);
        const int tree = script_.open(SYS_open_tree, AT_FDCWD, path,
                                      OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
        if (area.access != Access::write) {
            make_read_only(tree, "");
        }
        return tree;
    }

    void open_workshop(int disk) {
        script_.doing("mount a tmpfs on", workshop);
        script_.call(SYS_mount, "belljar", workshop, "tmpfs", 0, 0);
        script_.call(SYS_chdir, workshop);
        if (disk >= 0) {
            // A set-up that is tried again finds the layers of the last try.
            layers_ = "disk/" + sys::random_name() + '-';
            script_.call(SYS_mkdirat, AT_FDCWD, "disk", S_IRWXU);
            script_.call(SYS_move_mount, disk, "", AT_FDCWD, "disk", MOVE_MOUNT_F_EMPTY_PATH);
            script_.close(disk);
        }
    }

    /// Makes the directories that lead to `path`, if it lies in an empty area.
    bool make_way(const std::string& path) {
        const std::string parent(sys::parent_path(path));
        const Area& around = areas().at(parent);
        if (around.access != Access::empty) {
            return false;
        }
        if (parent != around.file.path && made_.insert(parent).second) {
            make_way(parent);
            script_.call(SYS_mkdirat, AT_FDCWD, parent, 0755).tolerate(EEXIST);
        }
        return true;
    }

    /// A new directory or file in the workshop that looks like the area's own.
    std::string stand_in(const Area& area, std::string_view prefix = "") {
        std::string name = fmt::format("{}{}", prefix, ++stand_ins_);
        if (area.directory) {
            script_.call(SYS_mkdirat, AT_FDCWD, name,
                         area.file.mode & ~(plan::is_placeholder(area.file.mode) ? S_ISVTX : 0));
        } else {
            script_.call(SYS_mknodat, AT_FDCWD, name,
                         S_IFREG | S_IWUSR | (area.file.mode & ACCESSPERMS), 0);
        }
        if (design_.request.caller->uid == 0 && (area.file.owner != 0 || area.file.group != 0)) {
            script_.call(SYS_fchownat, AT_FDCWD, name, area.file.owner, area.file.group, 0)
                .tolerate(Step::any_error);
        }
        return name;
    }

    void overlay(const Area& area, int lower) {
        const std::string upper = stand_in(area, layers_);
        script_.call(SYS_mkdirat, AT_FDCWD, upper + "w", S_IRWXU);
        // Only real root may have an overlay rename the directories that lie under it.
        const char* manner = host::has_capability(CAP_SYS_ADMIN) ? "redirect_dir=on" : "userxattr";
        script_.call(SYS_mount, "belljar", area.file.path, "overlay", 0,
                     fmt::format("lowerdir=/proc/self/fd/{},upperdir={},workdir={}w,{}{}", lower,
                                 upper, upper, manner, layers_.empty() ? "" : ",volatile"));
    }

    void copy(const Area& area, int original) {
        const std::string name = stand_in(area);
        const int file = script_.open(SYS_openat, AT_FDCWD, name, O_WRONLY | O_CLOEXEC);
        script_.call(SYS_sendfile, file, original, 0, INT_MAX);
        // The file is whole only if nothing more comes.
        script_.call(SYS_sendfile, file, original, 0, 1).expect(0);
        script_.close(file);
        script_.call(SYS_mount, name, area.file.path, 0, MS_BIND, 0);
    }

    void put_in_place(const Area& area, int source) {
        const std::string& path = area.file.path;
        script_.doing("mount", path,
                      area.access == Access::discard ? Lack::overlay : Lack::backend);
        if (make_way(path)) {
            script_
                .call(area.directory ? SYS_mkdirat : SYS_mknodat, AT_FDCWD, path,
                      area.directory ? 0755 : S_IFREG, 0)
                .tolerate(EEXIST);
        }
        if (area.access == Access::empty) {
            script_.call(SYS_mount, stand_in(area), path, 0, MS_BIND, 0);
            return;
        }
        if (area.access != Access::discard) {
            script_.call(SYS_move_mount, source, "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH);
        } else if (area.directory) {
            overlay(area, source);
        } else {
            copy(area, source);
        }
        script_.close(source);
    }

    void finish() {
        script_.doing("restore the links in /tmp");
        for (const host::Link& link : design_.plan.links) {
            if (make_way(link.path)) {
                script_.call(SYS_symlinkat, link.target, AT_FDCWD, link.path).tolerate(EEXIST);
            }
        }
        if (design_.site.pid_namespace) {
            script_.doing("mount", "/proc", Lack::pid_namespace);
            script_.call(SYS_mount, "proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, 0);
        }
        for (const std::string& path : design_.plan.hide) {
            const char* name = script_.hold(path);
            script_.call(SYS_unlinkat, AT_FDCWD, name, 0).tolerate(Step::any_error);
            script_.call(SYS_unlinkat, AT_FDCWD, name, AT_REMOVEDIR).tolerate(Step::any_error);
        }
    }

    Script& script_;
    const Design& design_;
    std::vector<Mount> mounts_;
    std::deque<Area> extra_;
    std::set<std::string> made_;
    std::string layers_; ///< What the names of upper layers start with.
    int stand_ins_ = 0;
};

} // namespace

void add_mounts(Script& script, const Design& design) { Mounter(script, design).build(); }

} // namespace belljar::sandbox
