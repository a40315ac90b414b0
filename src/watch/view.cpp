#include "belljar/watch/view.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <climits>
#include <cstring>

namespace belljar::watch {
namespace {

constexpr int most_links = 40;
constexpr ino_t proc_root_inode = 1;
constexpr std::string_view deleted = " (deleted)";

/// The entry of /proc that stands for a process's descriptor, or its working directory.
std::string handle_of(pid_t pid, int directory) {
    return directory == AT_FDCWD ? fmt::format("{}/cwd", pid)
                                 : fmt::format("{}/fd/{}", pid, directory);
}

sys::Fd open_path(int directory, const std::string& name, int flags = 0) {
    return sys::Fd(::openat(directory, name.c_str(), O_PATH | O_CLOEXEC | flags));
}

/// A program often makes call after call in one directory. From the second on, its link in /proc is
/// held open, which spares a look-up. The link still tells what the descriptor refers to now.
std::optional<std::string> name_of_directory(int proc, pid_t pid, int directory) {
    thread_local std::pair<pid_t, int> last;
    thread_local sys::Fd link;
    if (std::exchange(last, {pid, directory}) != std::pair(pid, directory)) {
        link.reset();
    } else if (!link) {
        link = open_path(proc, handle_of(pid, directory), O_NOFOLLOW);
    }
    auto name = link ? sys::read_link("", link.get()) : std::nullopt;
    return name ? std::move(name) : sys::read_link(handle_of(pid, directory), proc);
}

/// The kernel's name for an open file, as a Place has it.
std::string usable_name(std::string name, const struct stat& status) {
    return name.starts_with('/') && !(status.st_nlink == 0 && name.ends_with(deleted))
               ? std::move(name)
               : "";
}

/// Follows a path one name at a time. The kernel would take an absolute link from the supervisor's
/// root, and /proc/self for the supervisor.
class Walk {
public:
    Walk(View::DeepNames& deep, int proc, pid_t pid, sys::Fd root, sys::Fd start)
        : deep_(deep), proc_(proc), pid_(pid), root_(std::move(root)), at_(std::move(start)) {}

    Read<Place> follow(const Name& name) {
        name_ = here();
        path_ = name.path;
        rest_ = path_;
        for (std::string_view next; !(next = sys::next_component(rest_)).empty();) {
            const std::string component(next);
            if (component == ".." && at_root()) {
                continue;
            }
            sys::Fd entry = open_path(at_.get(), component, O_NOFOLLOW);
            struct stat status {};
            if (!entry || ::fstat(entry.get(), &status) != 0) {
                return is_absence(errno) ? missing(component) : tl::unexpected<int>(errno);
            }
            if (!S_ISLNK(status.st_mode) || (rest_.empty() && !name.follows)) {
                at_ = std::move(entry);
                name_ = component == ".." || name_.empty()
                            ? here()
                            : sys::normal_path(fmt::format("{}/{}", name_, component));
                place_.reopened = false;
            } else if (++links_ > most_links) {
                return tl::unexpected<int>(ELOOP);
            } else if (!follow_link(component, status)) {
                return missing(component);
            }
        }
        place_.exists = ::fstat(at_.get(), &place_.status) == 0;
        place_.path = std::move(name_);
        return std::move(place_);
    }

private:
    /// Whether the process's own look-up would end here too.
    static bool is_absence(int error) {
        return error == ENOENT || error == ENOTDIR || error == EACCES;
    }

    bool at_root() const {
        struct stat a {};
        struct stat b {};
        return ::fstat(at_.get(), &a) == 0 && ::fstat(root_.get(), &b) == 0 &&
               a.st_dev == b.st_dev && a.st_ino == b.st_ino;
    }

    std::shared_ptr<const std::string> remembered(const struct stat& directory) const {
        const std::lock_guard lock(deep_.mutex);
        const auto found = deep_.names.find({directory.st_dev, directory.st_ino});
        return found == deep_.names.end() ? nullptr : found->second;
    }

    std::string here() const {
        struct stat status {};
        ::fstat(at_.get(), &status);
        if (const auto name = remembered(status)) {
            return *name;
        }
        if (auto name = sys::read_link(fmt::format("self/fd/{}", at_.get()), proc_)) {
            return usable_name(std::move(*name), status);
        }
        return errno == ENAMETOOLONG ? deep_name() : "";
    }

    /// A directory too deep for the kernel to name is judged as the ancestor that it can.
    std::string deep_name() const {
        std::vector<View::Inode> passed;
        std::shared_ptr<const std::string> name;
        struct stat status {};
        for (sys::Fd at = open_path(at_.get(), "."); !name && ::fstat(at.get(), &status) == 0;
             at = open_path(at.get(), "..")) {
            if (auto known = remembered(status)) {
                name = std::move(known);
            } else if (const auto own =
                           sys::read_link(fmt::format("self/fd/{}", at.get()), proc_)) {
                name = std::make_shared<const std::string>(*own + "/...");
            } else {
                passed.emplace_back(status.st_dev, status.st_ino);
            }
        }
        const std::lock_guard lock(deep_.mutex);
        for (const View::Inode& inode : name ? passed : std::vector<View::Inode>{}) {
            deep_.names[inode] = name;
        }
        return name ? *name : "";
    }

    std::string named_from_here(const std::string& component) const {
        return name_.empty() ? ""
                             : sys::normal_path(fmt::format("{}/{}{}", name_, component, rest_));
    }

    Read<Place> missing(const std::string& component) {
        place_.path = named_from_here(component);
        place_.reopened = false;
        return std::move(place_);
    }

    bool jump(sys::Fd target) {
        if (!target) {
            return false;
        }
        at_ = std::move(target);
        name_ = here();
        return true;
    }

    bool follow_link(const std::string& component, const struct stat& link) {
        struct statfs system {};
        struct stat directory {};
        if (::fstatfs(at_.get(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC &&
            ::fstat(at_.get(), &directory) == 0) {
            const bool self = component == "self" || component == "thread-self";
            if (self || directory.st_ino != proc_root_inode) {
                sys::Fd target =
                    self ? open_path(proc_, std::to_string(pid_)) : open_path(at_.get(), component);
                // The mode of a link in /proc/PID/fd tells how the file is open.
                place_.reopened = (link.st_mode & (S_IWUSR | S_IWOTH)) == S_IWUSR;
                return jump(std::move(target));
            }
        }
        const auto target = sys::read_link(component, at_.get());
        if (!target) {
            return false;
        }
        if (rest_.find("/..") == std::string_view::npos) {
            place_.aliases.push_back(named_from_here(component));
        }
        if (target->starts_with('/')) {
            jump(open_path(root_.get(), "."));
        }
        path_ = fmt::format("{}{}", *target, rest_);
        rest_ = path_;
        return true;
    }

    View::DeepNames& deep_;
    int proc_;
    pid_t pid_;
    sys::Fd root_;
    sys::Fd at_;
    /// The name by which `at_` was reached. The kernel's would change if the ledger's owner rotated
    /// it meanwhile, and the call would then reach its successor.
    std::string name_;
    std::string path_;
    std::string_view rest_;
    int links_ = 0;
    Place place_;
};

} // namespace

View::View(pid_t keeper, const Inspector& inspector, Workers& workers)
    : keeper_(keeper), inspector_(inspector), workers_(workers),
      proc_(open_path(AT_FDCWD, "/proc")),
      root_(open_path(proc_.get(), fmt::format("{}/root", keeper))) {}

void View::forget(const Place& place, Action action) {
    const std::lock_guard lock(deep_.mutex);
    if (place.is(S_IFDIR) && action == Action::rename) {
        deep_.names.clear();
    } else if (place.is(S_IFDIR) && action == Action::remove) {
        deep_.names.erase({place.status.st_dev, place.status.st_ino});
    }
}

bool View::is_shared(pid_t pid) const {
    const auto same = [&](const char* link) {
        return sys::read_link(fmt::format("{}/{}", pid, link), proc_.get()) ==
               sys::read_link(fmt::format("{}/{}", keeper_, link), proc_.get());
    };
    return root_ && (!diverged_ || (same("ns/mnt") && same("root")));
}

std::string View::root_of(pid_t pid) const {
    return is_shared(pid) ? fmt::format("/proc/self/fd/{}", root_.get())
                          : fmt::format("/proc/{}/root", pid);
}

Read<Place> View::locate_descriptor(const std::string& handle) const {
    Place place;
    place.exists = ::fstatat(proc_.get(), handle.c_str(), &place.status, 0) == 0;
    if (!place.exists) {
        return proc_error(EBADF);
    }
    place.path = usable_name(sys::read_link(handle, proc_.get()).value_or(""), place.status);
    return place;
}

/// Where the name leads if it has no links in it. Empty if its text cannot tell.
std::string View::path_by_text(pid_t pid, const Name& name) const {
    if (name.rooted || name.path.find("..") != std::string::npos || !is_shared(pid)) {
        return "";
    }
    if (name.path.starts_with('/')) {
        return sys::normal_path(name.path);
    }
    const auto base = name_of_directory(proc_.get(), pid, name.directory);
    return base && base->starts_with('/') && !base->ends_with(deleted)
               ? sys::normal_path(sys::join_path(*base, name.path))
               : "";
}

/// Nearly every path is free of links and "..", and then its text is its true name.
std::optional<Place> View::locate_without_links(pid_t pid, const Name& name) const {
    Place place{path_by_text(pid, name)};
    if (place.path.empty()) {
        return std::nullopt;
    }
    const char* from_root = place.path.c_str() + 1;
    if (name.path.find('/') == std::string::npos) {
        // The kernel's name for the directory has no link in it.
        place.exists = ::fstatat(root_.get(), from_root, &place.status, AT_SYMLINK_NOFOLLOW) == 0;
    } else if (const sys::Fd file = sys::open_without_links(root_.get(), from_root)) {
        place.exists = ::fstat(file.get(), &place.status) == 0;
    }
    if (!place.exists) {
        return errno == ENOENT && place.path != "/" ? std::optional(std::move(place))
                                                    : std::nullopt;
    }
    const bool through_link =
        place.is(S_IFLNK) && (name.follows || name.path.ends_with('/') || name.path.ends_with('.'));
    return through_link ? std::nullopt : std::optional(std::move(place));
}

Read<Place> View::try_to_locate(pid_t pid, const Name& name) const {
    if (name.path.empty()) {
        return locate_descriptor(handle_of(pid, name.directory));
    }
    if (auto place = locate_without_links(pid, name)) {
        return std::move(*place);
    }
    const std::string root_handle = name.rooted ? handle_of(pid, name.directory) : root_of(pid);
    sys::Fd root = open_path(proc_.get(), root_handle);
    if (!root) {
        return proc_error(EBADF);
    }
    sys::Fd start = open_path(
        proc_.get(), name.path.starts_with('/') ? root_handle : handle_of(pid, name.directory));
    if (!start) {
        return proc_error(EBADF);
    }
    return Walk(deep_, proc_.get(), pid, std::move(root), std::move(start)).follow(name);
}

Read<Place> View::locate(pid_t pid, const Name& name) const {
    auto place = workers_.unlocked(
        [&] { return as_owner_if_refused(pid, [&] { return try_to_locate(pid, name); }); });
    if (!place && place.error() == EPERM && name.directory == AT_FDCWD) {
        if (const std::string* directory = inspector_.remembered_directory(pid)) {
            return try_to_locate(pid,
                                 {AT_FDCWD, sys::join_path(*directory, name.path), name.follows});
        }
    }
    return place;
}

std::string View::path_of_entry(pid_t pid, const Name& name) const {
    const std::string_view entry = sys::base_name(name.path);
    if (entry.empty() || entry == "." || entry == "..") {
        return "";
    }
    std::string path = workers_.unlocked([&] {
        if (entry == name.path) {
            return path_by_text(pid, name);
        }
        const auto parent = locate_without_links(
            pid, {name.directory, std::string(sys::parent_path(name.path)), true, name.rooted});
        return parent && parent->is(S_IFDIR) ? sys::join_path(parent->path, entry) : "";
    });
    // forget() must hear of a directory that is too deep to name.
    return path.size() < PATH_MAX ? std::move(path) : "";
}

Read<Place> View::locate_handle(pid_t pid, int mount, std::uint64_t handle) const {
    const auto size = inspector_.read(pid, handle, sizeof(file_handle));
    const auto beside = size.and_then([&](const auto&) { return locate(pid, {mount}); });
    if (!beside) {
        return tl::unexpected<int>(beside.error());
    }
    unsigned length = 0;
    std::memcpy(&length, size->data(), sizeof length);
    auto bytes = inspector_.read(pid, handle,
                                 sizeof(file_handle) + std::min<unsigned>(length, MAX_HANDLE_SZ));
    const sys::Fd host(::open(beside->path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    const sys::Fd file(bytes ? ::open_by_handle_at(host.get(),
                                                   reinterpret_cast<file_handle*>(bytes->data()),
                                                   O_PATH | O_CLOEXEC)
                             : -1);
    return file ? locate_descriptor(fmt::format("self/fd/{}", file.get())) : Place{};
}

} // namespace belljar::watch
