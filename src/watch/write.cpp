#include "belljar/watch/write.hpp"

#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/names.hpp"

#include <cstdio>

namespace belljar::watch {
namespace {

bool ends_in_dots(const Name& name) {
    const std::string_view last = sys::base_name(name.path);
    return last == "." || last == "..";
}

int error_of_rename(const Write& write) {
    const auto& [pid, trap, from, to] = write;
    if (!from.exists || (!to.exists && (to.error != ENOENT || trap.has_flags(RENAME_EXCHANGE)))) {
        return from.exists ? to.error : from.error;
    }
    if (ends_in_dots(trap.first) || ends_in_dots(trap.second)) {
        return EBUSY;
    }
    if (to.exists && trap.has_flags(RENAME_NOREPLACE)) {
        return EEXIST;
    }
    if (from.is(S_IFDIR) && from.path != to.path && sys::is_within(to.path, from.path)) {
        return EINVAL;
    }
    if (from.path != to.path && sys::is_within(from.path, to.path)) {
        return trap.has_flags(RENAME_EXCHANGE) ? EINVAL : ENOTEMPTY;
    }
    if (to.exists && !trap.has_flags(RENAME_EXCHANGE) && from.is(S_IFDIR) != to.is(S_IFDIR)) {
        return to.is(S_IFDIR) ? EISDIR : ENOTDIR;
    }
    return !from.is(S_IFDIR) && (trap.first.slash || trap.second.slash) ? ENOTDIR : 0;
}

int error_of_removal(const Trap& trap, const Place& place) {
    if (!place.exists) {
        return place.error;
    }
    if (!place.is(S_IFDIR)) {
        return trap.has_flags(AT_REMOVEDIR) || trap.first.slash ? ENOTDIR : 0;
    }
    if (!trap.has_flags(AT_REMOVEDIR)) {
        return EISDIR;
    }
    if (!ends_in_dots(trap.first)) {
        return 0;
    }
    return trap.first.path.ends_with("..") ? ENOTEMPTY : EINVAL;
}

int error_of_open(const Trap& trap, const Place& place) {
    if (!place.exists) {
        const bool creates = trap.has_flags(O_CREAT) && !ends_in_dots(trap.first);
        return creates && place.error == ENOENT ? 0 : place.error;
    }
    if (trap.has_flags(O_CREAT | O_EXCL)) {
        return EEXIST;
    }
    if (place.is(S_IFLNK)) {
        return ELOOP;
    }
    if (place.is(S_IFDIR)) {
        return trap.has_flags(O_TMPFILE) ? 0 : EISDIR;
    }
    return trap.has_flags(O_DIRECTORY) ? ENOTDIR : 0;
}

/// For a new entry that is no directory, or with `directory`, for any.
int error_of_new_entry(const Name& name, const Place& place, bool directory) {
    if (place.exists) {
        return EEXIST;
    }
    const bool fits = (directory || !name.slash) && !ends_in_dots(name);
    return fits && place.error == ENOENT ? 0 : place.error;
}

} // namespace

std::string_view Write::operation() const {
    if (trap.action != Action::open) {
        return trap.action == Action::remove && first.is(S_IFDIR) ? "rmdir" : trap.call->operation;
    }
    if (trap.has_flags(O_APPEND)) {
        return "append";
    }
    return first.exists ? "write" : "create";
}

bool Write::only_reads() const {
    return trap.action == Action::open && first.exists && !first.is(S_IFDIR) &&
           (trap.flags & (O_ACCMODE | O_TRUNC | O_EXCL)) == 0;
}

bool Write::changes_inode() const {
    const Action action = trap.action;
    return action != Action::make && action != Action::remove && action != Action::rename;
}

bool Write::is_like_mkstemp() const {
    const bool directory = kind() == Kind::make_directory;
    return (directory || (is_exclusive_open() && trap.has_flags(O_RDWR))) &&
           ((directory ? trap.value() : trap.mode) & (S_IRWXG | S_IRWXO)) == 0;
}

bool Write::makes_draft() const {
    const std::string_view name = sys::base_name(first.path);
    const std::size_t dot = name.rfind('.');
    return is_exclusive_open() || (trap.action == Action::open && !first.exists &&
                                   dot != sys::npos && looks_random(name.substr(dot)));
}

bool Write::is_exclusive_open() const {
    return trap.action == Action::open && trap.has_flags(O_CREAT | O_EXCL);
}

bool Write::creates(const Place& place) const {
    return !place.exists && (&place == &second || trap.action == Action::make ||
                             (trap.action == Action::open && trap.has_flags(O_CREAT)));
}

plan::Shape Write::shape_of(const Place& place) const {
    if (kind() == Kind::make_directory || (trap.action == Action::remove && place.is(S_IFDIR))) {
        return plan::Shape::empty_directory;
    }
    const Place& model = place.exists ? place : first;
    return model.is(S_IFDIR) ? plan::Shape::directory : plan::Shape::file;
}

int Write::error_by_names() const {
    switch (trap.action) {
    case Action::make:
        return first.exists && kind() == Kind::bind
                   ? EADDRINUSE
                   : error_of_new_entry(trap.first, first, kind() == Kind::make_directory);
    case Action::open: return error_of_open(trap, first);
    case Action::remove: return error_of_removal(trap, first);
    case Action::rename: return error_of_rename(*this);
    case Action::link:
        if (!first.exists) {
            return first.error;
        }
        return first.is(S_IFDIR) && !second.exists ? EPERM
                                                   : error_of_new_entry(trap.second, second, false);
    default: break;
    }
    if (!first.exists) {
        return first.error;
    }
    if (trap.action != Action::truncate || first.is(S_IFREG)) {
        return 0;
    }
    return first.is(S_IFDIR) ? EISDIR : EINVAL;
}

} // namespace belljar::watch
