#include "belljar/watch/routes.hpp"

#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::watch {

using plan::Real;
using plan::Refused;
using plan::Shadowed;
using Told = Shadowed::Told;

bool is_opportunistic(const Write& write, const Place& place) {
    const auto has = [&](const char* part) { return (place.path + '/').find(part) != sys::npos; };
    return has("/__pycache__/") ||
           (has(".git/") &&
            (write.first.path.ends_with("/index.lock") ||
             (write.trap.action == Action::link && &place == &write.first && has("/objects/"))));
}

Routes::Routes(const Case& in, const Write& write) : in_(in), write_(write), trap_(write.trap) {
    routes_.reserve(2);
    for (const Place* place : {&write.first, &write.second}) {
        if (!place->path.empty()) {
            routes_.push_back(route(*place));
        }
    }
}

bool Routes::is_link_source(const Place& place) const {
    return trap_.action == Action::link && &place == &write_.first;
}

plan::Verdict Routes::decide(Scope& scope, const Place& place, plan::Shape shape) const {
    return scope.judge.decide(place, shape, [&] {
        return scope.record.is_known(in_.actor, place.path, write_.change());
    });
}

const plan::Row* Routes::ledger_beyond(const Scope& scope, const Place& place) const {
    const bool moves = trap_.action == Action::rename;
    const bool redirects = write_.kind() == Kind::make_symlink ||
                           (moves && write_.first.is(S_IFLNK)) ||
                           (!write_.changes_inode() && place.is(S_IFLNK));
    const auto is_ledger = [](const plan::Row& row) { return row.kind == plan::Kind::protect; };
    return redirects || (moves && place.is(S_IFDIR))
               ? scope.judge.table().rooted_beneath(place.path, is_ledger)
               : nullptr;
}

bool Routes::is_beside_listed_file(Scope& scope, const Place& place) const {
    const std::string_view directory = sys::parent_path(place.path);
    const auto is_beside = [&](const plan::Row& row) {
        const std::string text = row.text();
        return row.is_users() && row.kind <= plan::Kind::hide && row.may_be_file() &&
               sys::parent_path(text) == directory;
    };
    return scope.judge.table().rooted_beneath(directory, is_beside) != nullptr ||
           scope.record.is_known_beside(in_.actor, place.path);
}

/// What is built from the shadow's sources must not outlast them.
bool Routes::is_output_in_known_directory(const Route& route) const {
    const auto* real = std::get_if<Real>(&route.verdict);
    return real != nullptr && real->row->kind == plan::Kind::output &&
           route.scope->record.is_covered(in_.actor, std::string(sys::parent_path(real->top)));
}

void Routes::judge(Route& route) const {
    Scope& scope = *route.scope;
    const Place& place = *route.place;
    route.verdict = decide(scope, place, write_.shape_of(place));
    const plan::Row& row = route.row();
    const bool unlisted = row.kind == plan::Kind::unlisted;
    if (const plan::Row* ledger = ledger_beyond(scope, place);
        ledger != nullptr && row.kind != plan::Kind::protect && row.kind != plan::Kind::empty) {
        route.verdict = Refused{ledger};
    } else if (unlisted ? scope.record.is_provisional(place.path)
                        : is_output_in_known_directory(route)) {
        route.verdict = Shadowed{&row};
    } else if (unlisted && write_.makes_draft() && !is_opportunistic(write_, place)) {
        const auto* shadowed = std::get_if<Shadowed>(&route.verdict);
        const bool known = shadowed != nullptr && shadowed->told == Told::as_known;
        route.provisional = known ? scope.rules.learning : is_beside_listed_file(scope, place);
        route.verdict = route.provisional ? Shadowed{&row} : route.verdict;
    }
}

bool Routes::is_overlay(const Route& route) {
    const plan::Mount mount = route.scope->shadow.mount_at(route.place->path);
    return mount.type == plan::Mount::Type::overlay && mount.file.path == route.place->path;
}

Route::Way Routes::way_of_shadowed(const Route& route) const {
    using Type = plan::Mount::Type;
    const Scope& scope = *route.scope;
    const Place& place = *route.place;
    const plan::Mount mount = scope.shadow.mount_at(place.path);
    const bool held =
        scope.shadow.holds(place.path) || (trap_.action == Action::remove && is_overlay(route));
    if (mount.type == Type::lent || (mount.covers() && !held)) {
        return mount.covers() ? Route::kernel : Route::lent;
    }
    // Go and static programs find a new name in /tmp only if it is really there.
    struct stat real {};
    const bool lends = mount.type == Type::empty && !scope.outer && write_.creates(place) &&
                       sys::parent_path(place.path) == mount.file.path &&
                       scope.rules.table.seen_by(mount.file.path).role == plan::Role::temporary &&
                       ::lstat(place.path.c_str(), &real) != 0 && errno == ENOENT &&
                       ::access(mount.file.path.c_str(), W_OK) == 0;
    return lends ? Route::lent : Route::shadow;
}

Route::Way Routes::way_of_real(const Route& route, const Real& real) const {
    const Scope& scope = *route.scope;
    const Place& place = *route.place;
    const plan::Mount mount = scope.shadow.mount_at(place.path);
    if (real.row->role == plan::Role::private_directories) {
        return Route::kernel;
    }
    // A nested run's keeper cannot be asked to show a new file.
    if (mount.covers() && scope.outer && scope.rules.backend == plan::Backend::namespaces) {
        return Route::kernel;
    }
    // What the run has made in a shadowed directory stays there. So does a directory that only
    // looks empty.
    const bool held = scope.shadow.holds(place.path) && mount.type != plan::Mount::Type::empty;
    const bool looks_empty = trap_.action == Action::remove && place.is(S_IFDIR) &&
                             scope.shadow.holds_beneath(place.path) &&
                             !sys::list_directory(place.path).empty();
    return held || looks_empty ? Route::shadow : Route::host;
}

Route Routes::route(const Place& place) const {
    Route route{&place};
    for (route.scope = &in_.scope;; route.scope = route.scope->outer.get()) {
        judge(route);
        const auto* real = std::get_if<Real>(&route.verdict);
        route.way = real != nullptr                                   ? way_of_real(route, *real)
                    : std::holds_alternative<Shadowed>(route.verdict) ? way_of_shadowed(route)
                                                                      : Route::refused;
        if (route.way != Route::host || !route.scope->outer) {
            return route;
        }
    }
}

std::string Routes::allowing_entry(const Route& route) const {
    if (route.row().role == plan::Role::git) {
        return ".git";
    }
    const std::string entry = route.scope->record.spell(route.place->path);
    return write_.shape_of(*route.place) == plan::Shape::file || entry == "/" ? entry : entry + '/';
}

Attempt Routes::attempt_of(const Route& route) const {
    const plan::Row& row = route.row();
    Attempt attempt = in_.actor.attempt(route.place->path, write_.operation());
    attempt.ledger = row.kind != plan::Kind::read_only;
    attempt.rule = row.origin.text;
    attempt.drawn = write_.is_like_mkstemp();
    attempt.change = write_.change();
    attempt.shadowed = route.way != Route::refused;
    if (row.kind == plan::Kind::unlisted) {
        attempt.cause = Cause::no_rule;
        attempt.allow = {allowing_entry(route)};
    } else if (row.role == plan::Role::policy_file) {
        attempt.cause = Cause::policy_file;
    }
    // A ledger is reported under the name that its rule has for it.
    for (const std::string& alias : route.place->aliases) {
        if (row.file.type == host::FileType::link && sys::is_within(alias, row.file.path)) {
            attempt.path = alias;
        }
    }
    return attempt;
}

bool Routes::lacks_directory(const Place& place) const {
    if (place.exists) {
        return false;
    }
    const Location above = in_.scope.shadow.locate(std::string(sys::parent_path(place.path)));
    return !sys::open_directory(above.root, above.path) && errno != EACCES;
}

bool Routes::gets_directory(const Route& route) {
    const plan::Row& row = route.row();
    return row.is_users() && row.glob.empty() && row.kind <= plan::Kind::private_ &&
           !row.file.exists() && sys::is_within(route.place->path, row.file.path);
}

} // namespace belljar::watch
