#include "belljar/watch/hints.hpp"

#include "belljar/sys/embedded.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/calls.hpp"
#include "belljar/watch/filter.hpp"

#include <linux/audit.h>
#include <sys/stat.h>

#include <cstring>

namespace belljar::watch {
namespace {

off_t offset_of_hints() {
    const std::string_view library = Hints::library();
    static const void* const start =
        ::memmem(library.data(), library.size(), BELLJAR_HINTS_START, sizeof BELLJAR_HINTS_START);
    return static_cast<const char*>(start) - library.data();
}

bool is_all_private(const plan::Table& table, std::string_view directory) {
    const plan::Row& around = table.seen_by(directory);
    return table.beneath(directory, [&](const plan::Row& row) {
        return row.kind != plan::Kind::private_ && !around.overrides(row);
    }) == nullptr;
}

bool can_sleep(Kind kind) {
    return kind == Kind::open || kind == Kind::open_how || kind == Kind::create ||
           kind == Kind::open_handle || kind == Kind::send || kind == Kind::send_message ||
           kind == Kind::other_metadata;
}

} // namespace

Hints::Hints(const plan::Restrictions& rules, bool observed, bool nested) {
    hints_.lookups_trapped = (rules.traps & plan::lookups) != 0;
    rules.directories.root.copy(hints_.root, sizeof hints_.root - 1);
    for (const CallNumber& each : call_numbers()) {
        if ((each.architecture & __AUDIT_ARCH_64BIT) != 0 &&
            !can_sleep(calls.at(each.index).kind)) {
            hints_.quick_calls[each.number / 8] |= 1U << each.number % 8;
        }
    }
    add_overlays(rules);
    if (nested) {
        hints_.asks_always = hints_.listings_differ = 1;
        return;
    }
    add_places(rules, observed);
    for (const plan::Row& row : rules.table.rows()) {
        if (rules.mounts.at(row.file.path).type != plan::Mount::Type::empty) {
            add_row(row);
        }
    }
    for (const std::string& link : rules.links_to_absent) {
        add_name(sys::base_name(link));
    }
    // The supervisor copies a file that an entry names when it is first read.
    for (const policy::KnownWrite& entry : rules.known.all()) {
        add_name(sys::base_name(entry.path));
    }
}

/// A place that finds no room is asked about, or trapped, which is only slower.
void Hints::add_place(char kind, std::string_view path) {
    const std::string place = fmt::format("{}{}", kind, path);
    if (places_size_ + place.size() + 1 < sizeof hints_.places) {
        places_size_ += place.copy(&hints_.places[places_size_], place.size()) + 1;
    }
}

void Hints::add_entrance(std::string_view path) {
    const std::string_view name = sys::base_name(path);
    add_bit(belljar_entrance_bit(belljar_bit_of(name.data(), name.size())));
    hints_.has_entrances = 1;
}

void Hints::add_places(const plan::Restrictions& rules, bool observed) {
    using Type = plan::Mount::Type;
    const plan::PrivateDirectories& own = rules.directories;
    const bool mounts = rules.backend == plan::Backend::namespaces;
    add_place(BELLJAR_SHADOW, own.shadow());
    for (const auto& [path, mount] : rules.mounts.all()) {
        if (mount.type == Type::empty && !mounts) {
            add_place(BELLJAR_SHADOW, path);
            add_entrance(path);
            for (const host::Link& link : mount.file.links) {
                add_entrance(link.path);
            }
        }
    }
    for (const std::string& path : {own.tmp(), own.state(), own.runtime(), own.cache()}) {
        add_place(BELLJAR_FREE, path);
    }
    add_place(BELLJAR_PLAIN, own.root);
    for (const auto& [path, mount] : rules.mounts.all()) {
        const plan::Mount& around = rules.mounts.around(path);
        const bool linked = around.type == Type::empty && !mounts;
        const bool free = mount.type == Type::writable ||
                          (mount.type == Type::overlay && is_all_private(rules.table, path));
        if (free && !observed && path != own.root && path != "/proc") {
            add_place(BELLJAR_FREE, path);
            if (linked) {
                add_place(BELLJAR_FREE, around.in_backing(path));
            }
        } else if (linked && mount.type != Type::empty) {
            add_place(BELLJAR_PLAIN, path);
        }
    }
    if (rules.mounts.at(rules.project).type == Type::read_only) {
        add_place(BELLJAR_PLAIN, rules.project);
    }
}

/// A preset's overlay holds a cache, which may as well look like a mount.
void Hints::add_overlays(const plan::Restrictions& rules) {
    std::size_t count = 0;
    for (const auto& [path, mount] : rules.mounts.all()) {
        if (struct stat top{};
            mount.type == plan::Mount::Type::overlay && count < std::size(hints_.overlays) &&
            rules.table.seen_by(path).is_users() && ::stat(path.c_str(), &top) == 0) {
            hints_.overlays[count++] = {static_cast<std::uint32_t>(top.st_dev),
                                        static_cast<std::uint32_t>(mount.file.device)};
        }
    }
}

void Hints::add_glob(std::string_view name) {
    next_generation();
    if (hints_.glob_count == std::size(hints_.globs)) {
        std::ranges::fill(hints_.names, UINT8_MAX);
        return;
    }
    belljar_glob& glob = hints_.globs[hints_.glob_count++];
    constexpr std::size_t half = sizeof glob.letters / 2;
    glob.start_size = name.copy(glob.letters, std::min(name.find_first_of("*?["), half));
    const std::size_t end_size = std::min(name.size() - 1 - name.find_last_of("*?[]"), half);
    glob.end_size = name.copy(glob.letters + glob.start_size, end_size, name.size() - end_size);
}

void Hints::add_row(const plan::Row& row) {
    if (row.kind == plan::Kind::private_ && row.glob.empty() && !row.file.is_directory()) {
        add_name(sys::base_name(row.file.path));
    }
    if (row.kind != plan::Kind::hide) {
        return;
    }
    std::string_view glob = row.glob;
    glob.remove_suffix(glob.ends_with('/') ? 1 : 0);
    const std::string_view name = sys::base_name(glob.empty() ? row.file.path : glob);
    if (glob.empty() || !plan::is_glob(name)) {
        add_name(name);
    } else {
        add_glob(name);
    }
    struct stat directory {};
    const std::string parent(glob.empty() ? sys::parent_path(row.file.path) : row.file.path);
    if (::stat(parent.c_str(), &directory) == 0) {
        add_directory(directory.st_ino);
    }
    hints_.listings_differ |= glob.find('/') != sys::npos || glob == "**";
    // A link may lead into a hidden directory, by a path that does not name it.
    std::size_t left = sizeof hints_.names;
    if (glob.empty() && row.file.is_directory() &&
        !sys::walk(row.file.path, [&](const std::string& path, unsigned char) {
            add_name(sys::base_name(path));
            return --left == 0 ? sys::Next::stop : sys::Next::enter;
        })) {
        std::ranges::fill(hints_.names, UINT8_MAX);
    }
}

bool Hints::has_name_in(std::string_view path) const {
    for (std::string_view name; !(name = sys::next_component(path)).empty();) {
        if (belljar_is_hinted(&hints_, name.data(), name.size())) {
            return true;
        }
    }
    return false;
}

std::string_view Hints::library() { return sys::embedded("retry.so"); }

bool Hints::write_to(int library) const {
    return ::pwrite(library, &hints_, sizeof hints_, offset_of_hints()) == sizeof hints_;
}

void Hints::publish(const void* part, std::size_t size) const {
    if (file_) {
        const auto within = static_cast<const char*>(part) - reinterpret_cast<const char*>(&hints_);
        std::ignore = ::pwrite(file_.get(), part, size, offset_of_hints() + within);
    }
}

/// Returns whether it is new.
bool Hints::add_bit(std::uint32_t bit) {
    std::uint8_t& byte = hints_.names[bit / 8];
    const std::uint8_t before = byte;
    byte |= 1U << bit % 8;
    if (byte != before) {
        publish(&byte, 1);
    }
    return byte != before;
}

void Hints::next_generation() {
    ++hints_.generation;
    publish(&hints_.generation, sizeof hints_.generation);
}

void Hints::add_name(std::string_view name) {
    add_bit(belljar_bit_of(name.data(), name.size()));
    if (hints_.generation == 0) {
        next_generation();
    }
}

void Hints::add_directory(std::uint64_t inode) {
    if (add_bit(belljar_bit_of(&inode, sizeof inode))) {
        next_generation();
    }
}

} // namespace belljar::watch
