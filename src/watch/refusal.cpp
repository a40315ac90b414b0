// Why a write that has its routes may still not go ahead.
#include "belljar/sys/path.hpp"
#include "belljar/watch/routes.hpp"

#include <cstdio>

namespace belljar::watch {
namespace {

using plan::Real;

/// The errno that permissions give the call without belljar, or 0.
int error_outside(const Write& write, const Place& place) {
    const Action action = write.trap.action;
    if (action == Action::metadata) {
        const bool owns = ::geteuid() == 0 || place.status.st_uid == ::geteuid();
        const bool touches =
            write.kind() != Kind::change_mode && write.kind() != Kind::change_owner;
        return owns || (touches && ::access(place.path.c_str(), W_OK) == 0) ? 0 : EPERM;
    }
    const bool in_file = place.exists && (action == Action::open || action == Action::truncate);
    const std::string path(in_file ? place.path : sys::parent_path(place.path));
    return ::access(path.c_str(), W_OK) != 0 && (errno == EACCES || errno == EROFS) ? errno : 0;
}

class Checker {
public:
    Checker(const Case& in, const Write& write, const Routes& routes)
        : in_(in), write_(write), trap_(write.trap), routes_(routes) {}

    int check() const {
        for (const Route& route : routes_.all()) {
            if (route.way != Route::kernel && route.row().kind != plan::Kind::protect &&
                !Routes::gets_directory(route) && routes_.lacks_directory(*route.place)) {
                return ENOENT;
            }
        }
        // A ledger is told of before a path that merely has no rule.
        for (const bool ledgers : {true, false}) {
            for (const Route& route : routes_.all()) {
                if (route.way == Route::refused &&
                    (route.row().kind == plan::Kind::protect) == ledgers) {
                    return refuse(route);
                }
            }
        }
        for (const Route& route : routes_.all()) {
            const Place& place = *route.place;
            const plan::Mount mount = route.scope->shadow.mount_at(place.path);
            if (mount.covers() && mount.file.path == place.path && !write_.changes_inode() &&
                !(route.way == Route::shadow && Routes::is_overlay(route))) {
                return EBUSY;
            }
            const bool first_write =
                route.way == Route::shadow && !routes_.is_link_source(place) &&
                !route.scope->shadow.holds(write_.changes_inode() && place.exists
                                               ? place.path
                                               : sys::parent_path(place.path));
            if (const int error =
                    first_write ? error_outside(write_, place) : check_other_names(route)) {
                return error;
            }
        }
        if (trap_.action != Action::rename) {
            return links_copy_for_git() ? EXDEV : 0;
        }
        const int error = check_moved_directory(routes_.all().front(), routes_.all().back());
        return error == 0 && trap_.has_flags(RENAME_EXCHANGE)
                   ? check_moved_directory(routes_.all().back(), routes_.all().front())
                   : error;
    }

private:
    /// git clone checks that a new link has the inode of its source, and here it may get a copy's.
    /// If it is told that it cannot link, it copies.
    bool links_copy_for_git() const {
        const std::vector<Route>& routes = routes_.all();
        return trap_.action == Action::link && routes.size() == 2 &&
               is_opportunistic(write_, write_.first) &&
               !(std::holds_alternative<Real>(routes[0].verdict) &&
                 &routes[0].row() == &routes[1].row());
    }

    int refuse(Route route) const {
        const Place& place = *route.place;
        const int error = trap_.action == Action::send ? EACCES : EROFS;
        if (route.row().kind != plan::Kind::protect) {
            // The new name would be a way in. Programs take this error as a sign to copy instead.
            if (routes_.is_link_source(place)) {
                return EXDEV;
            }
            if (const int outside = error_outside(write_, place)) {
                return outside;
            }
        }
        if (is_opportunistic(write_, place) || !in_.listener.is_waiting(in_.call)) {
            return error;
        }
        record(route);
        // The runs around a nested one hear of it too, if it is a ledger of theirs.
        while (route.scope->outer) {
            route.scope = route.scope->outer.get();
            routes_.judge(route);
            if (route.row().kind == plan::Kind::protect) {
                record(route);
            }
        }
        return error;
    }

    void record(const Route& route) const {
        Attempt attempt = routes_.attempt_of(route);
        // To allow a rename or a link, both of its names must be listed.
        if (const Route& other = routes_.all().back();
            other.place == &write_.second && route.place == &write_.first &&
            other.way == Route::refused && !attempt.allow.empty()) {
            attempt.allow.push_back(routes_.allowing_entry(other));
        }
        route.scope->record.add(std::move(attempt), route.row().personal, &in_.actor);
    }

    /// Each file in a directory that moves is written, under its old name and its new.
    int check_contents(const std::string& from, const std::string& to) const {
        const auto matters = [](const plan::Row& row) { return row.kind >= plan::Kind::read_only; };
        bool needed = false;
        for (const Scope* scope = &in_.scope; scope != nullptr; scope = scope->outer.get()) {
            const plan::Table& table = scope->judge.table();
            needed = needed || table.beneath(from, matters) != nullptr ||
                     table.beneath(to, matters) != nullptr ||
                     table.seen_by(from).kind == plan::Kind::output;
        }
        for (const auto& [name, type, inode] :
             needed ? in_.scope.shadow.list(from) : std::vector<sys::Entry>{}) {
            Place old{sys::join_path(from, name), true};
            ::lstat(in_.scope.shadow.locate(old.path).whole().c_str(), &old.status);
            const Place moved{sys::join_path(to, name), true, 0, old.status};
            for (const Place* place : std::array<const Place*, 2>{&old, &moved}) {
                if (const Route inner = routes_.route(*place); inner.way == Route::refused) {
                    return refuse(inner);
                }
            }
            if (const int error = old.is(S_IFDIR) ? check_contents(old.path, moved.path) : 0) {
                return error;
            }
        }
        return 0;
    }

    int check_moved_directory(const Route& from, const Route& to) const {
        const std::string& path = from.place->path;
        if (!from.place->is(S_IFDIR)) {
            return 0;
        }
        if (const int error = check_contents(path, to.place->path)) {
            return error;
        }
        // What is hidden in it would come into sight. Programs then copy what they can see.
        if (from.way == Route::host && in_.scope.shadow.holds_beneath(path)) {
            return EXDEV;
        }
        return from.way != Route::host && from.scope->shadow.mount_at(path).covers() &&
                       from.scope->shadow.has_mounts_beneath(path)
                   ? EBUSY
                   : 0;
    }

    /// A file that may be written can have a second name that may not.
    int check_other_names(const Route& route) const {
        const auto* real = std::get_if<Real>(&route.verdict);
        const bool on_host =
            route.way == Route::host || route.scope->rules.backend != plan::Backend::namespaces;
        if (real == nullptr || !on_host || !route.place->exists || !write_.changes_inode()) {
            return 0;
        }
        Judge& judge = route.scope->judge;
        if (trap_.action == Action::link) {
            judge.note_link(route.place->status, real->top);
        } else if (judge.has_refused_name(route.place->status, real->top)) {
            Attempt attempt = routes_.attempt_of(route);
            attempt.cause = Cause::hard_link;
            attempt.shadowed = false;
            route.scope->record.add(std::move(attempt), false, &in_.actor);
            return EROFS;
        }
        return 0;
    }

    const Case& in_;
    const Write& write_;
    const Trap& trap_;
    const Routes& routes_;
};

} // namespace

int check_write(const Case& in, const Write& write, const Routes& routes) {
    return Checker(in, write, routes).check();
}

} // namespace belljar::watch
