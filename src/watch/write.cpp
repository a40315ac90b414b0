#include "belljar/watch/write.hpp"

#include <cstdio>

namespace belljar::watch {

std::string_view Write::operation() const {
    if (trap.action != Action::open) {
        return trap.action == Action::remove && first.is(S_IFDIR) ? "rmdir" : trap.call->operation;
    }
    return has_flags(O_APPEND) ? "append" : first.exists ? "write" : "create";
}

bool Write::only_reads() const {
    return trap.action == Action::open && first.exists &&
           (trap.flags & (O_ACCMODE | O_TRUNC | O_EXCL)) == 0;
}

bool Write::changes_inode() const {
    const Action action = trap.action;
    return action != Action::make && action != Action::remove && action != Action::rename;
}

int Write::futile() const {
    switch (trap.action) {
    case Action::make:
        return !first.exists ? 0 : trap.call->kind == Kind::bind ? EADDRINUSE : EEXIST;
    case Action::open:
        if (!first.exists) {
            return has_flags(O_CREAT) ? 0 : ENOENT;
        }
        if (has_flags(O_CREAT | O_EXCL)) {
            return EEXIST;
        }
        return first.is(S_IFDIR) && !has_flags(O_TMPFILE) ? EISDIR : 0;
    case Action::link: return !first.exists ? ENOENT : second.exists ? EEXIST : 0;
    case Action::rename:
        if (first.exists && second.exists && has_flags(RENAME_NOREPLACE)) {
            return EEXIST;
        }
        [[fallthrough]];
    default: return first.exists ? 0 : ENOENT;
    }
}

std::string Write::from_outside(std::string_view path) const {
    return (view == nullptr ? "" : view->root_of(pid)).append(path);
}

bool Write::is_directory(std::string_view path) const {
    struct stat status {};
    return ::lstat(from_outside(path).append(path == "/" ? "." : "").c_str(), &status) == 0 &&
           S_ISDIR(status.st_mode);
}

} // namespace belljar::watch
