#include "belljar/watch/view.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>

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
    if (last != std::pair(pid, directory)) {
        last = {pid, directory};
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

bool is_same_file(const struct stat& a, const struct stat& b) {
    return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/// The name of an open file. That of a directory too deep for the kernel to name is put together
/// from its parents' entries.
std::string name_of_open_file(int proc, int fd) {
    std::string below;
    struct stat status {};
    for (sys::Fd above; ::fstat(fd, &status) == 0; fd = above.get()) {
        if (auto name = sys::read_link(fmt::format("self/fd/{}", fd), proc)) {
            name = usable_name(std::move(*name), status);
            return name->empty() ? "" : *name + below;
        }
        above = errno == ENAMETOOLONG ? open_path(fd, "..") : sys::Fd();
        const auto names = sys::list_directory(".", above.get());
        const auto own = std::ranges::find_if(names, [&](const std::string& name) {
            struct stat entry {};
            return ::fstatat(above.get(), name.c_str(), &entry, AT_SYMLINK_NOFOLLOW) == 0 &&
                   is_same_file(entry, status);
        });
        if (own == names.end()) {
            break;
        }
        below.insert(0, '/' + *own);
    }
    return "";
}

/// Follows a path one name at a time. The kernel would take an absolute link from the supervisor's
/// root, /proc/self for the supervisor, and no notice of the shadow.
class Walk {
public:
    Walk(const Shadow& shadow, int proc, pid_t pid, sys::Fd root)
        : shadow_(shadow), proc_(proc), pid_(pid), root_(std::move(root)) {}

    Read<Place> follow(sys::Fd start, const Name& name) {
        jump(std::move(start));
        path_ = name.path;
        rest_ = path_;
        for (std::string_view next; !(next = sys::next_component(rest_)).empty();) {
            const std::string component(next);
            if (component == ".." && at_root()) {
                continue;
            }
            sys::Fd entry = open_entry(component);
            struct stat status {};
            if (!entry || ::fstat(entry.get(), &status) != 0) {
                return missing(component, errno);
            }
            if (!S_ISLNK(status.st_mode) || (rest_.empty() && !name.follows)) {
                if (!rest_.empty() && !S_ISDIR(status.st_mode)) {
                    return missing(component, ENOTDIR);
                }
                enter(std::move(entry), component);
            } else if (++links_ > most_links) {
                return tl::unexpected<int>(ELOOP);
            } else if (!follow_link(component, entry, status)) {
                return missing(component, errno);
            }
        }
        place_.exists = ::fstat(at_.get(), &place_.status) == 0;
        place_.path = std::move(name_);
        if (is_open_for_writing_) {
            place_.open_for_writing = std::make_shared<sys::Fd>(std::move(at_));
        }
        return std::move(place_);
    }

private:
    bool at_root() const {
        struct stat a {};
        struct stat b {};
        return ::fstat(at_.get(), &a) == 0 && ::fstat(root_.get(), &b) == 0 && is_same_file(a, b);
    }

    std::string name_of(std::string_view rest) const {
        return name_.empty() ? "" : sys::normal_path(fmt::format("{}/{}", name_, rest));
    }

    sys::Fd open_entry(const std::string& component) {
        const std::string name = name_of(component);
        const std::optional<Location> held = name.empty() ? std::nullopt : shadow_.find(name);
        place_.diverted |= held.has_value() != in_shadow_ || (in_shadow_ && component == "..");
        entry_in_shadow_ = held.has_value();
        if (!held && !in_shadow_) {
            return open_path(at_.get(), component, O_NOFOLLOW);
        }
        const Location location = held.value_or(Location{shadow_.root(), name});
        return open_path(location.root, '.' + location.path, O_NOFOLLOW);
    }

    void enter(sys::Fd entry, const std::string& component) {
        at_ = std::move(entry);
        is_open_for_writing_ = false;
        const bool by_text = entry_in_shadow_ || (component != ".." && !name_.empty());
        take_name(by_text ? name_of(component) : name_of_open_file(proc_, at_.get()));
        in_shadow_ = in_shadow_ || entry_in_shadow_;
    }

    void take_name(std::string name) {
        auto shadowed = shadow_.name_of(name);
        in_shadow_ = shadowed.has_value();
        name_ = in_shadow_ ? std::move(*shadowed) : std::move(name);
    }

    Read<Place> missing(const std::string& component, int error) {
        // Only where the process's own look-up would end too is it a place.
        if ((error != ENOENT && error != ENOTDIR && error != EACCES) ||
            (std::string(rest_) + '/').find("/../") != std::string::npos) {
            return tl::unexpected<int>(error);
        }
        place_.path = name_of(component + std::string(rest_));
        place_.error = error;
        return std::move(place_);
    }

    bool jump(sys::Fd target) {
        if (!target) {
            return false;
        }
        at_ = std::move(target);
        take_name(name_of_open_file(proc_, at_.get()));
        return true;
    }

    bool follow_link(const std::string& component, const sys::Fd& entry, const struct stat& link) {
        struct statfs system {};
        struct stat directory {};
        if (::fstatfs(at_.get(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC &&
            ::fstat(at_.get(), &directory) == 0) {
            const bool self = component == "self" || component == "thread-self";
            if (self || directory.st_ino != proc_root_inode) {
                // The mode of a link in /proc/PID/fd tells how the file is open.
                is_open_for_writing_ = (link.st_mode & (S_IWUSR | S_IWOTH)) == S_IWUSR;
                return jump(self ? open_path(proc_, std::to_string(pid_))
                                 : open_path(at_.get(), component));
            }
        }
        const auto target = sys::read_link("", entry.get());
        if (!target) {
            return false;
        }
        if (rest_.find("/..") == std::string_view::npos) {
            place_.aliases.push_back(name_of(component + std::string(rest_)));
        }
        if (target->starts_with('/')) {
            jump(open_path(root_.get(), "."));
        }
        path_ = fmt::format("{}{}", *target, rest_);
        rest_ = path_;
        return true;
    }

    const Shadow& shadow_;
    int proc_;
    pid_t pid_;
    sys::Fd root_;
    sys::Fd at_;
    /// The name by which `at_` was reached. The kernel's would change if the ledger's owner rotated
    /// it meanwhile, and the call would then reach its successor.
    std::string name_;
    bool in_shadow_ = false;       ///< `at_` is.
    bool entry_in_shadow_ = false; ///< What open_entry() last opened is.
    bool is_open_for_writing_ = false;
    std::string path_;
    std::string_view rest_;
    int links_ = 0;
    Place place_;
};

} // namespace

View::View(pid_t keeper, const Shadow& shadow, const Inspector& inspector, Workers& workers)
    : keeper_(keeper), shadow_(shadow), inspector_(inspector), workers_(workers),
      proc_(open_path(AT_FDCWD, "/proc")) {}

bool View::has_keepers(pid_t pid, const char* link) const {
    return sys::read_link(fmt::format("{}/{}", pid, link), proc_.get()) ==
           sys::read_link(fmt::format("{}/{}", keeper_, link), proc_.get());
}

bool View::is_shared(pid_t pid) const {
    return !diverged_ || (has_keepers(pid, "ns/mnt") && has_keepers(pid, "root"));
}

/// The entry of /proc for the directory from which a name is looked up.
std::string View::start_of(pid_t pid, const Name& name) const {
    if (name.rooted || !name.path.starts_with('/')) {
        return handle_of(pid, name.directory);
    }
    return is_shared(pid) ? fmt::format("self/fd/{}", shadow_.root()) : fmt::format("{}/root", pid);
}

bool View::kernel_finds(pid_t pid, const Name& name, const Place& place) const {
    if (!place.diverted) {
        return true;
    }
    struct stat found {};
    const std::string path = fmt::format("{}/{}", start_of(pid, name), name.path);
    if (::fstatat(proc_.get(), path.c_str(), &found, name.follows ? 0 : AT_SYMLINK_NOFOLLOW) != 0) {
        return !place.exists && errno == place.error;
    }
    return place.exists && is_same_file(found, place.status);
}

bool View::is_remounted(pid_t pid, const Place& place) const {
    if (!diverged_ || has_keepers(pid, "ns/mnt")) {
        return false;
    }
    const std::string_view directory = sys::parent_path(place.path);
    struct stat theirs {};
    struct stat ours {};
    return ::fstatat(proc_.get(), fmt::format("{}/root{}", pid, directory).c_str(), &theirs, 0) ==
               0 &&
           (::fstatat(shadow_.root(), fmt::format(".{}", directory).c_str(), &ours, 0) != 0 ||
            !is_same_file(theirs, ours));
}

Read<Place> View::locate_descriptor(const std::string& handle) const {
    Place place;
    auto file = std::make_shared<sys::Fd>(open_path(proc_.get(), handle));
    struct stat link {};
    if (!*file || ::fstat(file->get(), &place.status) != 0 ||
        ::fstatat(proc_.get(), handle.c_str(), &link, AT_SYMLINK_NOFOLLOW) != 0) {
        return proc_error(EBADF);
    }
    place.exists = true;
    place.path = name_of_open_file(proc_.get(), file->get());
    const auto shadowed = shadow_.name_of(place.path);
    place.diverted = !shadowed && !place.path.empty() && shadow_.find(place.path);
    place.path = shadowed.value_or(place.path);
    if ((link.st_mode & (S_IWUSR | S_IWOTH)) == S_IWUSR) {
        place.open_for_writing = std::move(file);
    }
    return place;
}

/// The name as a normal path from the root, unless that would change what it means. Nearly every
/// path has ".." only at its start.
std::optional<std::string> View::text_of(pid_t pid, const Name& name) const {
    std::string_view below = name.path;
    while (below.starts_with("../")) {
        below.remove_prefix(3);
    }
    if (name.rooted || below.find("..") != std::string::npos || name.path.ends_with('/') ||
        name.path.ends_with("/.") || !is_shared(pid)) {
        return std::nullopt;
    }
    const auto base = name.path.starts_with('/')
                          ? std::optional<std::string>("/")
                          : name_of_directory(proc_.get(), pid, name.directory);
    if (!base || !base->starts_with('/') || base->ends_with(deleted)) {
        return std::nullopt;
    }
    // The way up from the shadow does not lead where its text says.
    if (below.size() < name.path.size() && shadow_.name_of(*base)) {
        return std::nullopt;
    }
    return sys::normal_path(sys::join_path(*base, name.path));
}

/// The preloaded library makes the same test, and so this is for programs that lack it.
bool View::is_plain(pid_t pid, const Name& name) const {
    const auto text = name.path.empty() ? std::nullopt : text_of(pid, name);
    if (!text || shadow_.may_divert(*text)) {
        return false;
    }
    // A link at the end may lead to any name.
    return !name.follows || workers_.unlocked([&] {
        struct stat status {};
        const sys::Fd file = sys::open_in_root(shadow_.root(), text->c_str());
        return ::fstat(file.get(), &status) == 0 && !S_ISLNK(status.st_mode);
    });
}

/// Nearly every path is free of links, and then its text is its true name.
std::optional<Place> View::locate_without_links(pid_t pid, const Name& name) const {
    const auto text = text_of(pid, name);
    if (!text) {
        return std::nullopt;
    }
    Place place{shadow_.name_of(*text).value_or(*text)};
    const Location location = shadow_.locate(place.path);
    place.diverted = location.path != *text;
    const char* from_root = location.path.c_str() + 1;
    if (name.path.find('/') == std::string::npos && !place.diverted) {
        // The kernel's name for the directory has no link in it.
        place.exists = ::fstatat(location.root, from_root, &place.status, AT_SYMLINK_NOFOLLOW) == 0;
    } else if (const sys::Fd file = sys::open_without_links(location.root, from_root)) {
        place.exists = ::fstat(file.get(), &place.status) == 0;
    }
    const bool settled =
        place.exists ? !(place.is(S_IFLNK) && name.follows) : errno == ENOENT && place.path != "/";
    return settled ? std::optional(std::move(place)) : std::nullopt;
}

Read<Place> View::try_to_locate(pid_t pid, const Name& name) const {
    if (name.path.empty()) {
        return locate_descriptor(handle_of(pid, name.directory));
    }
    if (auto place = locate_without_links(pid, name)) {
        return std::move(*place);
    }
    sys::Fd root = open_path(proc_.get(), start_of(pid, {name.directory, "/", false, name.rooted}));
    sys::Fd start = root ? open_path(proc_.get(), start_of(pid, name)) : sys::Fd();
    if (!start) {
        return proc_error(EBADF);
    }
    return Walk(shadow_, proc_.get(), pid, std::move(root)).follow(std::move(start), name);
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

Read<Place> View::locate_handle(pid_t pid, int mount, std::uint64_t handle) const {
    const auto length = inspector_.read<unsigned>(pid, handle);
    const auto beside = length.and_then([&](unsigned) { return locate(pid, {mount}); });
    if (!beside) {
        return tl::unexpected<int>(beside.error());
    }
    auto bytes = inspector_.read(pid, handle,
                                 sizeof(file_handle) + std::min<unsigned>(*length, MAX_HANDLE_SZ));
    const sys::Fd host(::open(beside->path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    const sys::Fd file(bytes ? ::open_by_handle_at(host.get(),
                                                   reinterpret_cast<file_handle*>(bytes->data()),
                                                   O_PATH | O_CLOEXEC)
                             : -1);
    return file ? locate_descriptor(fmt::format("self/fd/{}", file.get())) : Place{};
}

} // namespace belljar::watch
