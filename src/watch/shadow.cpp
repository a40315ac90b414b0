#include "belljar/watch/shadow.hpp"

#include "belljar/sys/copy.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <dirent.h>

#include <algorithm>

namespace belljar::watch {
namespace {

using MountType = plan::Mount::Type;

constexpr off_t largest_copy = off_t{1} << 30;

bool is_hide(const plan::Row& row) { return row.kind == plan::Kind::hide; }

template <class Sorted> bool has_beneath(const Sorted& sorted, const std::string& directory) {
    // No name goes on with the letter after the slash, and sorts before those that do.
    return sorted.upper_bound(sys::join_path(directory, "")) !=
           sorted.lower_bound(directory + char{'/' + 1});
}

bool is_database(const std::string& path) {
    constexpr std::string_view signature = "SQLite format 3";
    std::array<char, signature.size()> start{};
    const sys::Fd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC));
    return ::pread(file.get(), start.data(), start.size(), 0) > 0 &&
           std::string_view(start.data(), start.size()) == signature;
}

/// Takes a reader's lock in a database's -shm file. Until that is closed the owner commits to its
/// write-ahead log as ever, and leaves the database itself alone. It fails during a checkpoint.
void hold_off_checkpoints(const sys::Fd& index) {
    constexpr off_t first_read_lock = 123;
    struct flock lock {
        .l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = first_read_lock, .l_len = 1
    };
    ::fcntl(index.get(), F_OFD_SETLK, &lock);
}

/// `visit` says whether to go on into the directory.
void visit_directories(const std::string& top,
                       const std::function<bool(const struct stat&)>& visit) {
    if (struct stat status{};
        ::lstat(top.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && visit(status)) {
        for (const sys::Entry& entry : sys::list_entries(top)) {
            if (entry.type != DT_REG) {
                visit_directories(sys::join_path(top, entry.name), visit);
            }
        }
    }
}

} // namespace

Shadow::Shadow(const plan::Restrictions& rules, pid_t keeper, std::shared_ptr<const Shadow> outer,
               bool observed)
    : rules_(rules), outer_(std::move(outer)),
      root_(::open(fmt::format("/proc/{}/root", keeper).c_str(), O_PATH | O_CLOEXEC)),
      directory_(rules.directories.shadow()),
      hides_(std::ranges::any_of(rules.table.rows(), is_hide)),
      hints_(rules, observed, outer_ != nullptr), mounts_(rules.mounts) {}

bool Shadow::is_hidden(std::string_view path) const {
    return hides_ && is_hide(rules_.table.seen_by(path));
}

bool Shadow::holds(std::string_view path) const {
    const std::lock_guard lock(mutex_);
    const plan::Mount& mount = mounts_.at(path);
    if (mount.type == MountType::empty) {
        return rules_.backend != plan::Backend::namespaces;
    }
    for (std::string_view above = path; !taken_.empty() && above != "/";
         above = sys::parent_path(above)) {
        if (taken_.contains(above)) {
            return true;
        }
    }
    return mount.type != MountType::lent && is_hidden(path);
}

bool Shadow::may_divert(std::string_view path) const {
    return outer_ || hints_.has_name_in(path) || name_of(path) || last_change(path) ||
           (rules_.backend != plan::Backend::namespaces && mount_at(path).type == MountType::empty);
}

std::string Shadow::physical(std::string_view path) const {
    const std::lock_guard lock(mutex_);
    const plan::Mount& mount = mounts_.at(path);
    return mount.type == MountType::empty ? mount.in_backing(path) : directory_ + std::string(path);
}

std::optional<Location> Shadow::find(std::string_view path) const {
    if (holds(path)) {
        return Location{root(), physical(path)};
    }
    return outer_ && mount_at(path).type != MountType::empty ? outer_->find(path) : std::nullopt;
}

/// The directories that merely lead to what the shadow holds stand for nothing, so that a program
/// which wanders into the private directories does not come out in the project.
std::optional<std::string> Shadow::name_of(std::string_view physical) const {
    if (!sys::is_within(physical, rules_.directories.root)) {
        return outer_ ? outer_->name_of(physical) : std::nullopt;
    }
    if (sys::is_within(physical, directory_)) {
        const std::string_view path = physical.substr(directory_.size());
        return !path.empty() && holds(path) ? std::optional<std::string>(path) : std::nullopt;
    }
    for (const auto& [path, mount] : rules_.mounts.all()) {
        if (rules_.backend != plan::Backend::namespaces &&
            sys::is_within(physical, mount.backing)) {
            return path + std::string(physical.substr(mount.backing.size()));
        }
    }
    return std::nullopt;
}

bool Shadow::holds_beneath(const std::string& directory) const {
    const std::lock_guard lock(mutex_);
    return has_beneath(taken_, directory) ||
           (hides_ && rules_.table.beneath(directory, is_hide) != nullptr);
}

bool Shadow::changes_listing(const std::string& directory) const {
    const std::lock_guard lock(mutex_);
    return changed_.contains(directory) ||
           (hides_ && rules_.table.beneath(directory, is_hide) != nullptr) ||
           (outer_ && outer_->changes_listing(directory));
}

std::vector<sys::Entry> Shadow::list(const std::string& directory) const {
    std::vector<sys::Entry> entries = sys::list_entries(locate(directory).whole());
    for (const Shadow* layer = this; layer != nullptr && !find(directory);
         layer = layer->outer_.get()) {
        std::erase_if(entries, [&](const sys::Entry& entry) {
            return layer->holds(sys::join_path(directory, entry.name)) &&
                   mount_at(sys::join_path(directory, entry.name)).type != MountType::empty;
        });
        for (sys::Entry& entry :
             sys::list_entries(Location{layer->root(), layer->directory_ + directory}.whole())) {
            if (layer->holds(sys::join_path(directory, entry.name))) {
                entries.push_back(std::move(entry));
            }
        }
    }
    return entries;
}

std::optional<timespec> Shadow::last_change(std::string_view directory) const {
    const std::lock_guard lock(mutex_);
    const auto found = last_changes_.find(directory);
    return found == last_changes_.end() || taken_.contains(directory)
               ? std::nullopt
               : std::optional(found->second);
}

void Shadow::note_change(std::string_view directory) {
    if (!holds(directory)) {
        const std::lock_guard lock(mutex_);
        ::clock_gettime(CLOCK_REALTIME, &last_changes_[std::string(directory)]);
    }
}

belljar_identity Shadow::identity_of(belljar_identity own) const {
    const auto found = identities_.find(own.inode);
    if (found != identities_.end() && (own.device == device_ || own.device == 0)) {
        return found->second;
    }
    return outer_ ? outer_->identity_of(own) : own;
}

void Shadow::set_identity(const struct stat& directory, belljar_identity identity) {
    device_ = directory.st_dev;
    identities_[directory.st_ino] = identity;
    hints_.add_stand_in(directory.st_ino);
}

void Shadow::add_directories(const std::string& path) {
    struct stat around {};
    if (mount_at(path).type == MountType::empty ||
        ::stat(locate(std::string(sys::parent_path(path))).whole().c_str(), &around) != 0) {
        return;
    }
    const dev_t device = identity_of({around.st_dev, around.st_ino}).device;
    visit_directories(locate(path).whole(), [&](const struct stat& each) {
        const bool is_new = each.st_dev != device && !identities_.contains(each.st_ino);
        if (is_new) {
            set_identity(each, belljar_moved({each.st_dev, each.st_ino}, device));
        }
        return is_new;
    });
}

void Shadow::forget_directories(const std::string& path) {
    visit_directories(locate(path).whole(), [&](const struct stat& each) {
        return each.st_dev == device_ && identities_.erase(each.st_ino) > 0;
    });
}

plan::Mount Shadow::mount_at(std::string_view path) const {
    const std::lock_guard lock(mutex_);
    return mounts_.at(path);
}

bool Shadow::has_mounts_beneath(const std::string& directory) const {
    const std::lock_guard lock(mutex_);
    return has_beneath(mounts_.all(), directory);
}

void Shadow::set_mount(const std::string& path, std::optional<MountType> type) {
    const std::lock_guard lock(mutex_);
    // Where there are no mounts, a link shows the file to programs that the library is not in.
    if (const plan::Mount& around = mounts_.around(path);
        around.type == MountType::empty && rules_.backend != plan::Backend::namespaces) {
        const std::string link = Location{root(), around.in_backing(path)}.whole();
        ::unlink(link.c_str());
        sys::make_directories(std::string(sys::parent_path(link)));
        if (type) {
            std::ignore = ::symlink(path.c_str(), link.c_str());
        }
    }
    if (type) {
        mounts_.add({*type, {path}});
    } else {
        mounts_.remove(path);
    }
}

void Shadow::make_directories(const std::string& directory) {
    const bool kept = holds(directory) && mount_at(directory).type != MountType::empty;
    if (kept || !rooms_.insert(directory).second) {
        return;
    }
    if (directory != "/") {
        make_directories(std::string(sys::parent_path(directory)));
    }
    // A child of root's command may be another user.
    if (const std::string room = Location{root(), directory_ + directory}.whole();
        ::mkdir(room.c_str(), 0) == 0) {
        ::chmod(room.c_str(), ACCESSPERMS);
    }
}

Location Shadow::make_room(const std::string& path) {
    if (mount_at(path).type != MountType::empty) {
        make_directories(std::string(sys::parent_path(path)));
    }
    return {root(), physical(path)};
}

void Shadow::release(const std::string& directory) {
    ::rmdir(make_room(directory).whole().c_str());
    const std::lock_guard lock(mutex_);
    taken_.erase(directory);
}

void Shadow::take(const std::string& path, bool by_link) {
    if (mount_at(path).type == MountType::empty && !by_link) {
        return;
    }
    if (!outer_ && !hints_.is_published()) {
        const Location library{root(), sys::join_path(rules_.directories.lib(), BELLJAR_LIBRARY)};
        hints_.publish_in(sys::Fd(::open(library.whole().c_str(), O_WRONLY | O_CLOEXEC)));
    }
    hints_.add_name(sys::base_name(path));
    if (holds(path)) {
        return;
    }
    const std::string parent(sys::parent_path(path));
    const std::lock_guard lock(mutex_);
    taken_.insert(path);
    // A process may have the real directory open, or be in it.
    const auto hint_at = [&](const std::string& directory) {
        if (struct stat real{}; ::stat(Location{root(), directory}.whole().c_str(), &real) == 0) {
            hints_.add_directory(real.st_ino);
        }
    };
    if (changed_.insert(parent).second) {
        hint_at(parent);
    }
    if (rooms_.contains(path)) {
        hint_at(path);
    }
}

bool Shadow::fits(const std::string& path, std::size_t& entries, off_t& bytes) const {
    struct stat status {};
    if (holds(path) || ::lstat(locate(path).whole().c_str(), &status) != 0) {
        return true;
    }
    bytes -= status.st_size;
    return entries-- > 0 && bytes >= 0 &&
           (!S_ISDIR(status.st_mode) ||
            std::ranges::all_of(list(path), [&](const sys::Entry& entry) {
                return fits(sys::join_path(path, entry.name), entries, bytes);
            }));
}

int Shadow::copy_tree(const std::string& path) {
    const std::string from = locate(path).whole();
    const std::string to = make_room(path).whole();
    struct stat status {};
    if (holds(path) || ::lstat(from.c_str(), &status) != 0) {
        return 0;
    }
    int error = sys::copy_entry(from, status, to, sys::Content::copied);
    if (error == 0 && S_ISDIR(status.st_mode)) {
        for (const sys::Entry& entry : list(path)) {
            error = error != 0 ? error : copy_tree(sys::join_path(path, entry.name));
        }
        sys::copy_metadata(from, status, to);
        rooms_.insert(path);
    }
    if (error != 0) {
        return error;
    }
    take(path);
    if (struct stat copy{}; S_ISDIR(status.st_mode) && ::lstat(to.c_str(), &copy) == 0) {
        set_identity(copy, identity_of({status.st_dev, status.st_ino}));
    }
    return 0;
}

/// The owner may be committing meanwhile. A copy of the side files is good if it was made between
/// two readings of the database that are the same.
int Shadow::copy_database(const std::string& path) {
    const auto deadline = sys::Clock::now() + std::chrono::seconds(10);
    const auto refresh = [&](const std::string& each) {
        return sys::refresh_copy(locate(each).whole(), make_room(each).whole());
    };
    const auto copy = [&]() -> int {
        const sys::Fd index(::open(locate(path + "-shm").whole().c_str(),
                                   O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC));
        for (bool first = true; sys::Clock::now() < deadline; first = false) {
            hold_off_checkpoints(index);
            const auto changed = refresh(path);
            if (!changed) {
                return changed.error();
            }
            if (!*changed && !first) {
                return 0;
            }
            for (const std::string& side : {path + "-wal", path + "-journal"}) {
                if (const auto copied = holds(side) ? false : refresh(side); !copied) {
                    return copied.error();
                }
            }
        }
        too_busy_.insert(path);
        return EBUSY;
    };
    const int error = too_busy_.contains(path) ? EBUSY : copy();
    for (const std::string& each : {path, path + "-wal", path + "-journal", path + "-shm"}) {
        if (error == 0) {
            take(each);
        } else if (!holds(each)) {
            ::unlink(make_room(each).whole().c_str());
        }
    }
    return error;
}

int Shadow::copy_in(const std::string& path, std::size_t most_entries) {
    const std::string_view side_of = plan::database_of(path);
    const std::string main(side_of.empty() ? path : side_of);
    const bool database = !holds(main) && is_database(locate(main).whole());
    off_t bytes = largest_copy;
    if (!fits(database ? main : path, most_entries, bytes)) {
        return EFBIG;
    }
    return database ? copy_database(main) : copy_tree(path);
}

} // namespace belljar::watch
