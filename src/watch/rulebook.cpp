#include "belljar/watch/rulebook.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"

#include <cstdio>

namespace belljar::watch {
namespace {

using plan::Access;

std::optional<Verdict> block(const plan::Ledger* ledger, const std::string& path) {
    if (ledger == nullptr) {
        return std::nullopt;
    }
    return Verdict{EROFS, path, ledger->origin, true};
}

bool is_directory(pid_t pid, std::string_view path) {
    struct stat status {};
    return ::lstat(View::from_outside(pid, path).append(path == "/" ? "." : "").c_str(), &status) ==
               0 &&
           S_ISDIR(status.st_mode);
}

bool has(std::uint64_t flags, std::uint64_t wanted) { return (flags & wanted) == wanted; }

/// Whether the call changes the file itself, under whichever name, and not a directory's entry.
bool changes_inode(Action action) {
    return action != Action::make && action != Action::remove && action != Action::rename;
}

/// Where Landlock lets devices and kernel files be written, and a mount would too.
bool is_kernel_file(const std::string& path) {
    return sys::is_within(path, "/proc") || sys::is_within(path, "/dev/mqueue");
}

} // namespace

std::string_view Write::operation() const {
    if (trap.action != Action::open) {
        return trap.action == Action::remove && first.is(S_IFDIR) ? "rmdir" : trap.call->operation;
    }
    return has(trap.flags, O_APPEND) ? "append" : first.exists ? "write" : "create";
}

bool Write::only_reads() const {
    return trap.action == Action::open && first.exists &&
           (trap.flags & (O_ACCMODE | O_TRUNC | O_EXCL)) == 0;
}

int Write::futile() const {
    switch (trap.action) {
    case Action::make:
        return !first.exists ? 0 : trap.call->kind == Kind::bind ? EADDRINUSE : EEXIST;
    case Action::open:
        if (!first.exists) {
            return has(trap.flags, O_CREAT) ? 0 : ENOENT;
        }
        if (has(trap.flags, O_CREAT | O_EXCL)) {
            return EEXIST;
        }
        return first.is(S_IFDIR) && !has(trap.flags, O_TMPFILE) ? EISDIR : 0;
    case Action::link: return !first.exists ? ENOENT : second.exists ? EEXIST : 0;
    case Action::rename:
        if (first.exists && second.exists && has(trap.flags, RENAME_NOREPLACE)) {
            return EEXIST;
        }
        [[fallthrough]];
    default: return first.exists ? 0 : ENOENT;
    }
}

std::optional<Verdict> Rulebook::named_ledger(const Place& place) const {
    if (place.path.empty()) {
        return std::nullopt;
    }
    auto verdict = block(rules_.ledgers.covering(place.path), place.path);
    for (auto alias = place.aliases.begin(); !verdict && alias != place.aliases.end(); ++alias) {
        verdict = block(rules_.ledgers.covering(*alias), *alias);
    }
    return verdict;
}

/// Whether anything in a directory is a ledger now, or would become one by moving with it.
std::optional<Verdict> Rulebook::moved_contents(pid_t pid, const std::string& from,
                                                const std::string& to) const {
    const plan::Ledgers& ledgers = rules_.ledgers;
    if ((ledgers.beneath(from) == nullptr && ledgers.beneath(to) == nullptr) ||
        !is_directory(pid, from)) {
        return std::nullopt;
    }
    for (const std::string& name : sys::list_directory(View::from_outside(pid, from))) {
        const std::string old_name = sys::join_path(from, name);
        const std::string new_name = sys::join_path(to, name);
        for (const std::string* path : {&old_name, &new_name}) {
            if (auto verdict = block(ledgers.covering(*path), *path)) {
                return verdict;
            }
        }
        if (auto verdict = moved_contents(pid, old_name, new_name)) {
            return verdict;
        }
    }
    return std::nullopt;
}

std::optional<Verdict> Rulebook::moved_ledger(pid_t pid, const Place& from, const Place& to) const {
    if (!from.is(S_IFDIR) || from.path.empty() || to.path.empty()) {
        return std::nullopt;
    }
    auto verdict = block(rules_.ledgers.rooted_beneath(from.path), from.path);
    return verdict ? verdict : moved_contents(pid, from.path, to.path);
}

std::optional<Verdict> Rulebook::find_ledger(const Write& write) {
    const Action action = write.trap.action;
    const bool makes_link = write.trap.call->operation == "symlink" ||
                            (action == Action::rename && write.first.is(S_IFLNK));
    for (const Place* place : {&write.first, &write.second}) {
        if (auto verdict = named_ledger(*place)) {
            return verdict;
        }
        // A link that leads to a ledger is one of its ancestors, and so is one that is about to.
        if ((makes_link || (place->is(S_IFLNK) && !changes_inode(action))) &&
            !place->path.empty()) {
            if (auto verdict = block(rules_.ledgers.rooted_beneath(place->path), place->path)) {
                return verdict;
            }
        }
    }
    if (action == Action::rename) {
        auto verdict = moved_ledger(write.pid, write.first, write.second);
        return verdict || !has(write.trap.flags, RENAME_EXCHANGE)
                   ? verdict
                   : moved_ledger(write.pid, write.second, write.first);
    }
    if (write.first.exists && changes_inode(action)) {
        if (const auto* original = hard_links_.find(write.first.status, rules_.ledgers)) {
            return block(original->ledger, original->path);
        }
    }
    return std::nullopt;
}

Verdict Rulebook::judge_area(const Write& write, const Place& place) const {
    const Action action = write.trap.action;
    if (place.path.empty()) {
        return {};
    }
    const plan::Area* area = &rules_.areas.at(place.path);
    if (action == Action::rename && place.is(S_IFDIR) && area->access == Access::write) {
        const auto* moved = rules_.areas.find_beneath(
            place.path, [](const plan::Area& each) { return each.by_name && each.exists(); });
        area = moved != nullptr ? moved : area;
    }
    if (area->access != Access::read_only && area->access != Access::protect) {
        return {};
    }
    const bool special =
        place.exists && !place.is(S_IFREG) && !place.is(S_IFDIR) && !place.is(S_IFLNK);
    if ((special && changes_inode(action)) || place.reopened || is_kernel_file(place.path)) {
        return {};
    }
    int futile = write.futile();
    if (futile == 0 && !place.exists && write.shared_view &&
        !is_directory(write.pid, sys::parent_path(place.path))) {
        futile = ENOENT;
    }
    if (futile != 0) {
        // Where the kernel would not refuse it, the call could succeed a moment later.
        return {area->by_name ? futile : 0};
    }
    const bool truncates = action == Action::truncate ||
                           (action == Action::open && (write.trap.flags & O_ACCMODE) == O_RDONLY);
    if (area->by_name || (rules_.landlock && (action == Action::metadata || truncates))) {
        return {EROFS, place.path, area->origin.text};
    }
    // The kernel refuses the rest, unless a process has mounted something else there.
    return write.shared_view ? Verdict{0, place.path, area->origin.text} : Verdict{};
}

Verdict Rulebook::judge(const Write& write) {
    const Action action = write.trap.action;
    if (write.only_reads()) {
        return {};
    }
    if (auto verdict = find_ledger(write)) {
        // Even a futile call must not go on: the ledger's owner may be rotating it right now.
        if (const int error = write.futile()) {
            return {error};
        }
        verdict->error = action == Action::send ? EACCES : EROFS;
        return std::move(*verdict);
    }
    if (action == Action::send) {
        return {};
    }
    Verdict verdict = action == Action::link ? Verdict{} : judge_area(write, write.first);
    return verdict.path.empty() && verdict.error == 0 ? judge_area(write, write.second) : verdict;
}

} // namespace belljar::watch
