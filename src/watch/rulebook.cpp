#include "belljar/watch/rulebook.hpp"

namespace belljar::watch {
namespace {

using plan::Access;
using plan::Guard;

/// Where Landlock lets kernel files be written, and a mount would too.
bool is_kernel_file(const std::string& path) {
    return sys::is_within(path, "/proc") || sys::is_within(path, "/dev/mqueue");
}

/// What a toolchain merely tries, and does as well without: saving bytecode, refreshing git's
/// index, and hard-linking git's objects into a clone.
bool is_opportunistic(const Write& write, const std::string& path) {
    const auto has = [&](const char* part) { return (path + '/').find(part) != std::string::npos; };
    return has("/__pycache__/") ||
           (has(".git/") &&
            (path.ends_with("/index.lock") ||
             (write.trap.action == Action::link && path != write.second.path && has("/objects/"))));
}

/// The errno that permissions give the call without belljar, or 0.
int error_outside(const Write& write, const Place& place) {
    const Action action = write.trap.action;
    if (action == Action::metadata) {
        const bool owns = ::geteuid() == 0 || place.status.st_uid == ::geteuid();
        return owns || ::access(place.path.c_str(), W_OK) == 0 ? 0 : EPERM;
    }
    const bool in_file = place.exists && (action == Action::open || action == Action::truncate);
    const std::string path(in_file ? place.path : sys::parent_path(place.path));
    return ::access(path.c_str(), W_OK) != 0 && (errno == EACCES || errno == EROFS) ? errno : 0;
}

/// The entry of paths.write that allows the call. Outside a protected project a rule is a mount or
/// a Landlock rule, so making and removing a file need its directory.
std::string allowing_entry(const Write& write, const Place& place, const plan::Area& area,
                           const plan::Restrictions& rules) {
    if (area.origin.text == "git directory") {
        return ".git";
    }
    const bool itself = area.guard == Guard::listed || (place.exists && write.changes_inode());
    const bool directory = !itself || place.is(S_IFDIR) || write.operation() == "mkdir";
    std::string entry =
        spell(itself ? place.path : std::string(sys::parent_path(place.path)), rules);
    return directory && entry != "/" ? entry + '/' : entry;
}

} // namespace

std::string spell(const std::string& path, const plan::Restrictions& rules) {
    if (sys::is_within(path, rules.project) && rules.project != "/") {
        const std::string_view rest =
            path == rules.project ? "." : sys::short_path(path, rules.project);
        return (rest.starts_with('~') ? "./" : "") + std::string(rest);
    }
    return sys::is_within(path, rules.home) && rules.home != "/"
               ? '~' + path.substr(rules.home.size())
               : path;
}

bool Rulebook::is_made(std::string_view path) const {
    for (; !made_.empty() && path != "/"; path = sys::parent_path(path)) {
        if (made_.contains(path)) {
            return true;
        }
    }
    return false;
}

void Rulebook::remember_made(const Write& write) {
    const Place& place = write.second.path.empty() ? write.first : write.second;
    if (place.exists || place.path.empty() || write.futile() != 0) {
        return;
    }
    const Guard guard = rules_.areas.at(place.path).guard;
    if ((guard == Guard::new_files || (guard == Guard::listed && rules_.drafting)) &&
        !is_made(place.path)) {
        made_.insert(place.path);
    }
}

bool Rulebook::looks_read_only(const Place& place) const {
    if ((rules_.traps & plan::queries) == 0 || place.path.empty() || place.reopened ||
        !(place.is(S_IFREG) || place.is(S_IFDIR)) || is_kernel_file(place.path)) {
        return false;
    }
    const plan::Area& area = rules_.areas.at(place.path);
    return area.access >= Access::read_only && area.guard != Guard::throwaway;
}

/// A hidden file is absent, and a new one of its name is thrown away.
std::optional<Verdict> Rulebook::judge_hidden(const Write& write) const {
    const Action action = write.trap.action;
    for (const Place* place : {&write.first, &write.second}) {
        const auto* entry = find_name(rules_.hidden, *place, rules_).first;
        if (entry != nullptr && action == Action::open) {
            return Verdict{.error = ENOENT, .throwaway = write.has_flags(O_CREAT)};
        }
        if (entry != nullptr && place == &write.first && action != Action::make) {
            return Verdict{ENOENT};
        }
        if (entry == nullptr && action == Action::rename && place->is(S_IFDIR)) {
            entry = rules_.hidden.rooted_beneath(place->path);
        }
        if (entry != nullptr) {
            return Verdict{EROFS, place->path, entry->origin};
        }
    }
    return std::nullopt;
}

bool Rulebook::is_open(const Write& write, const Place& place, const plan::Area& area) const {
    const bool device = place.is(S_IFCHR) || place.is(S_IFBLK);
    const bool channel = place.is(S_IFIFO) || place.is(S_IFSOCK);
    if (((device || (channel && area.guard == Guard::none)) && write.changes_inode()) ||
        place.reopened || is_kernel_file(place.path)) {
        return true;
    }
    if (area.access == Access::read_only || area.access == Access::protect) {
        return false;
    }
    if (area.guard == Guard::none ||
        (write.trap.action == Action::open && write.has_flags(O_TMPFILE))) {
        return true;
    }
    const bool own = (!place.exists || is_made(place.path));
    if (area.guard == Guard::new_files) {
        return own;
    }
    // A listed path may need the directories that lead to it.
    const bool leads_there = (write.operation() == "mkdir" || write.operation() == "rmdir") &&
                             rules_.writable.rooted_beneath(place.path) != nullptr;
    return rules_.writable.covering(place.path) != nullptr || leads_there ||
           (rules_.drafting && own);
}

/// The verdict on a call that would change something in an area that is closed to it.
Verdict Rulebook::refuse(const Write& write, const Place& place, const plan::Area& area) const {
    const Action action = write.trap.action;
    if (area.guard == Guard::alarm || area.guard == Guard::listed) {
        if (const int error = error_outside(write, place)) {
            return {error};
        }
    }
    if (auto beside = place.exists ? std::nullopt : ledgers_.find_beside(place.path)) {
        return std::move(*beside);
    }
    if (area.guard == Guard::alarm || area.guard == Guard::listed) {
        return {EROFS, place.path, area.origin.text,
                true,  false,      {allowing_entry(write, place, area, rules_)}};
    }
    if (area.guard != Guard::none && action == Action::open) {
        return {.error = EROFS, .throwaway = true};
    }
    // Landlock leaves metadata and truncation open. The kernel refuses the rest by itself.
    const bool truncates = action == Action::truncate ||
                           (action == Action::open && (write.trap.flags & O_ACCMODE) == O_RDONLY);
    const bool enforce =
        area.by_name || area.guard != Guard::none ||
        (rules_.backend == plan::Backend::landlock && (action == Action::metadata || truncates));
    return {enforce ? EROFS : 0, place.path, area.origin.text};
}

Verdict Rulebook::judge_place(const Write& write, const Place& place) const {
    if (place.path.empty()) {
        return {};
    }
    const plan::Area* area = &rules_.areas.at(place.path);
    if (write.trap.action == Action::rename && place.is(S_IFDIR) && area->access == Access::write) {
        const auto* moved = rules_.areas.find_beneath(
            place.path, [](const plan::Area& each) { return each.by_name && each.exists(); });
        area = moved != nullptr ? moved : area;
    }
    if (is_open(write, place, *area)) {
        return {};
    }
    // Where only the supervisor stands in the way, it must answer even a futile call itself: the
    // call could succeed a moment later.
    const bool alone = area->by_name || area->access < Access::read_only;
    if (write.trap.action == Action::link && &place == &write.first) {
        // The new name would be a way in. Programs take this error as a sign to copy instead.
        return {!alone ? 0 : place.exists ? EXDEV : ENOENT};
    }
    // A process with mounts of its own may have put anything there. Mounts still guard the real
    // one.
    const bool shared = write.view == nullptr || write.view->is_shared(write.pid);
    if (!shared && !alone && rules_.backend == plan::Backend::namespaces) {
        return {};
    }
    int futile = write.futile();
    if (futile == 0 && !place.exists && shared && area->guard != Guard::throwaway &&
        !write.is_directory(sys::parent_path(place.path))) {
        futile = ENOENT;
    }
    return futile != 0 ? Verdict{alone ? futile : 0} : refuse(write, place, *area);
}

bool Rulebook::leaves_free(const Place& entry) {
    const plan::Area& area = rules_.areas.at(entry.path);
    const bool listed = area.guard == Guard::listed && !rules_.drafting &&
                        rules_.writable.covering(entry.path) != nullptr;
    return area.access < Access::read_only && (area.guard == Guard::none || listed) &&
           !is_hidden(entry) && !ledgers_.could_involve(entry);
}

Verdict Rulebook::judge(const Write& write) {
    const Action action = write.trap.action;
    Verdict verdict;
    if (auto ledger = write.only_reads() ? std::nullopt : ledgers_.find(write)) {
        // Even a futile call must not go on: the ledger's owner may be rotating it right now.
        if (const int error = write.futile()) {
            return {error};
        }
        verdict = std::move(*ledger);
        verdict.error = action == Action::send ? EACCES : EROFS;
    } else if (auto hidden = judge_hidden(write)) {
        verdict = std::move(*hidden);
    } else if (!write.only_reads() && action != Action::send) {
        verdict = judge_place(write, write.first);
        if (verdict.path.empty() && verdict.error == 0) {
            verdict = judge_place(write, write.second);
        } else if (!verdict.allow.empty()) {
            const Verdict target = judge_place(write, write.second);
            verdict.allow.insert(verdict.allow.end(), target.allow.begin(), target.allow.end());
        }
    }
    if (verdict.error == 0 && verdict.path.empty()) {
        remember_made(write);
    }
    return !verdict.path.empty() && is_opportunistic(write, verdict.path) ? Verdict{verdict.error}
                                                                          : verdict;
}

} // namespace belljar::watch
