// From the verdicts on a write to where it goes, and what is told of it.
#include "belljar/sys/copy.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/answers.hpp"

#include <dirent.h>

#include <cstdio>
#include <cstring>

namespace belljar::watch {
namespace {

using plan::Real;
using plan::Refused;
using plan::Shadowed;
using Told = Shadowed::Told;

/// What a toolchain merely tries, and does as well without: saving bytecode, refreshing git's
/// index, and hard-linking git's objects into a clone.
bool is_opportunistic(const Write& write, const Place& place) {
    const auto has = [&](const char* part) { return (place.path + '/').find(part) != sys::npos; };
    return has("/__pycache__/") ||
           (has(".git/") &&
            (write.first.path.ends_with("/index.lock") ||
             (write.trap.action == Action::link && &place == &write.first && has("/objects/"))));
}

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

/// Where one of a write's places is changed.
struct Route {
    enum Way {
        kernel, ///< In the sandbox's own directories, which the kernel lets the command write.
        shadow,
        host,
        lent, ///< On the host, in /tmp, until the run ends.
        refused,
    };

    const Place* place = nullptr;
    Way way = refused;
    Scope* scope = nullptr; ///< Whose verdict it is.
    plan::Verdict verdict;
    bool provisional = false;

    const plan::Row& row() const { return row_of(verdict); }
};

class Writing {
public:
    Writing(const Case& in, const Write& write) : in_(in), write_(write), trap_(write.trap) {}

    Reply answer() {
        if (auto reply = answer_without_rules()) {
            return std::move(*reply);
        }
        // Even a futile call is answered here: the file's owner may be rotating it right now.
        if (const int error = futile()) {
            tell_futile_removal();
            return fail_with(error);
        }
        routes_.reserve(2);
        for (const Place* place : {&write_.first, &write_.second}) {
            if (!place->path.empty()) {
                routes_.push_back(route(*place));
            }
        }
        if (is_beyond_sight()) {
            return Allow{};
        }
        observe();
        if (const int error = check()) {
            return fail_with(error);
        }
        return proceed();
    }

private:
    bool is_link_source(const Place& place) const {
        return trap_.action == Action::link && &place == &write_.first;
    }

    /// Devices, the kernel's own files, and what the caller has open for writing already.
    std::optional<Reply> answer_without_rules() const {
        const Place& place = write_.first;
        const bool opens = trap_.action == Action::open && !write_.is_exclusive_open();
        const bool device = place.is(S_IFCHR) || place.is(S_IFBLK);
        if (trap_.action == Action::link || trap_.action == Action::rename) {
            return write_.second.path.empty() ? std::optional<Reply>(fail_with(ENOENT))
                                              : std::nullopt;
        }
        // Landlock has no rule for a file that the supervisor opened.
        if (place.open_for_writing && opens && place.is(S_IFREG)) {
            sys::Fd file(::open(sys::path_of(place.open_for_writing->get()).c_str(),
                                static_cast<int>(trap_.flags & ~O_CREAT) | O_CLOEXEC));
            return file ? GiveFile{std::move(file), trap_.has_flags(O_CLOEXEC)} : fail_with(errno);
        }
        if ((place.open_for_writing && !device) || place.path.empty() || (device && opens) ||
            sys::is_within(place.path, "/proc") || sys::is_within(place.path, "/dev/mqueue")) {
            return Allow{};
        }
        const bool touches =
            write_.kind() >= Kind::set_seconds && write_.kind() <= Kind::set_nanoseconds;
        if (device && trap_.action == Action::metadata &&
            (touches || sys::is_within(place.path, "/dev/pts"))) {
            return carry_out(in_, write_, {in_.host_root, place.path}, {});
        }
        // An unnamed file changes no directory, so it is made where the run's own files are.
        if (trap_.action == Action::open && trap_.has_flags(O_TMPFILE) && place.is(S_IFDIR) &&
            !sys::is_within(place.path, in_.scope.rules.directories.root)) {
            const bool real =
                std::holds_alternative<Real>(in_.scope.judge.decide(place, plan::Shape::directory));
            return carry_out(
                in_, write_,
                real && !in_.scope.outer && !place.diverted
                    ? Location{in_.host_root, place.path}
                    : Location{in_.scope.shadow.root(), in_.scope.rules.directories.tmp()},
                {});
        }
        return std::nullopt;
    }

    bool has_entries(const Place& place) const {
        return place.is(S_IFDIR) && !in_.scope.shadow.list(place.path).empty();
    }

    int futile() const {
        if (const int error = write_.futile()) {
            return error;
        }
        const bool replaces = trap_.action == Action::rename && !trap_.has_flags(RENAME_EXCHANGE) &&
                              write_.first.path != write_.second.path;
        return (trap_.action == Action::remove && has_entries(write_.first)) ||
                       (replaces && has_entries(write_.second))
                   ? ENOTEMPTY
                   : 0;
    }

    /// Outside belljar, the file that is absent here may have been there to remove.
    void tell_futile_removal() const {
        const Place& place = write_.first;
        if (trap_.action != Action::remove || place.exists) {
            return;
        }
        const plan::Verdict verdict = in_.scope.judge.table().decide(plan::Question{place.path});
        const auto* shadowed = std::get_if<Shadowed>(&verdict);
        if (struct stat real{}; shadowed != nullptr && shadowed->told == Told::as_discarded &&
                                ::lstat(place.path.c_str(), &real) == 0) {
            in_.scope.record.add_discarded(write_, place, *shadowed->row, in_.actor);
        }
    }

    // Judging.

    plan::Verdict decide(Scope& scope, const Place& place, plan::Shape shape) const {
        return scope.judge.decide(place, shape,
                                  [&] { return scope.record.is_known(in_.actor, place.path); });
    }

    /// Replacing a symlink on the path to a ledger redirects the ledger, and moving a directory on
    /// that path takes it along. Both count as writes to it.
    const plan::Row* ledger_beyond(const Scope& scope, const Place& place) const {
        const bool moves = trap_.action == Action::rename;
        const bool redirects = write_.kind() == Kind::make_symlink ||
                               (moves && write_.first.is(S_IFLNK)) ||
                               (!write_.changes_inode() && place.is(S_IFLNK));
        const auto is_ledger = [](const plan::Row& row) { return row.kind == plan::Kind::protect; };
        return redirects || (moves && place.is(S_IFDIR))
                   ? scope.judge.table().rooted_beneath(place.path, is_ledger)
                   : nullptr;
    }

    /// Whether a rule lets a file in the same directory be written, or the known list does.
    bool is_beside_listed_file(Scope& scope, const Place& place) const {
        const std::string_view directory = sys::parent_path(place.path);
        const auto is_beside = [&](const plan::Row& row) {
            const std::string text = row.text();
            return row.is_users() && row.kind <= plan::Kind::hide && row.may_be_file() &&
                   sys::parent_path(text) == directory;
        };
        return scope.judge.table().rooted_beneath(directory, is_beside) != nullptr ||
               scope.record.is_known_beside(in_.actor, place.path);
    }

    void judge(Route& route) const {
        Scope& scope = *route.scope;
        const Place& place = *route.place;
        route.verdict = decide(scope, place, write_.shape_of(place));
        const plan::Row& row = route.row();
        if (const plan::Row* ledger = ledger_beyond(scope, place);
            ledger != nullptr && row.kind != plan::Kind::protect && row.kind != plan::Kind::empty) {
            route.verdict = Refused{ledger};
        } else if (row.kind != plan::Kind::unlisted) {
            return;
        } else if (scope.record.is_provisional(place.path)) {
            route.verdict = Shadowed{&row};
        } else if (write_.is_exclusive_open() && !is_opportunistic(write_, place)) {
            const auto* shadowed = std::get_if<Shadowed>(&route.verdict);
            const bool known = shadowed != nullptr && shadowed->told == Told::as_known;
            route.provisional = known ? scope.rules.learning : is_beside_listed_file(scope, place);
            route.verdict = route.provisional ? Shadowed{&row} : route.verdict;
        }
    }

    /// A mount point cannot be removed, so the shadow hides it until it is made again.
    static bool is_overlay(const Route& route) {
        const plan::Mount mount = route.scope->shadow.mount_at(route.place->path);
        return mount.type == plan::Mount::Type::overlay && mount.file.path == route.place->path;
    }

    Route::Way way_of_shadowed(const Route& route) const {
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
        const bool lends =
            mount.type == Type::empty && !scope.outer && write_.creates(place) &&
            sys::parent_path(place.path) == mount.file.path &&
            scope.rules.table.seen_by(mount.file.path).role == plan::Role::temporary &&
            ::lstat(place.path.c_str(), &real) != 0 && errno == ENOENT &&
            ::access(mount.file.path.c_str(), W_OK) == 0;
        return lends ? Route::lent : Route::shadow;
    }

    Route::Way way_of_real(const Route& route, const Real& real) const {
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

    Route route(const Place& place) const {
        Route route{&place};
        for (route.scope = &in_.scope;; route.scope = route.scope->outer.get()) {
            judge(route);
            const auto* real = std::get_if<Real>(&route.verdict);
            route.way = real != nullptr ? way_of_real(route, *real)
                        : std::holds_alternative<Shadowed>(route.verdict) ? way_of_shadowed(route)
                                                                          : Route::refused;
            if (route.way != Route::host || !route.scope->outer) {
                return route;
            }
        }
    }

    /// A process with mounts of its own may have put anything there. Mounts still guard the real
    /// files.
    bool is_beyond_sight() const {
        return in_.scope.rules.backend == plan::Backend::namespaces &&
               std::ranges::any_of(routes_, [&](const Route& route) {
                   return route.row().kind != plan::Kind::protect &&
                          in_.scope.view.is_remounted(in_.pid(), *route.place);
               });
    }

    // Refusing.

    std::string allowing_entry(const Route& route) const {
        if (route.row().role == plan::Role::git) {
            return ".git";
        }
        const std::string entry = route.scope->record.spell(route.place->path);
        return write_.shape_of(*route.place) == plan::Shape::file || entry == "/" ? entry
                                                                                  : entry + '/';
    }

    Attempt attempt_of(const Route& route) const {
        const plan::Row& row = route.row();
        Attempt attempt = in_.actor.attempt(route.place->path, write_.operation());
        attempt.ledger = row.kind != plan::Kind::read_only;
        attempt.rule = row.origin.text;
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

    int refuse(Route route) const {
        const Place& place = *route.place;
        const int error = trap_.action == Action::send ? EACCES : EROFS;
        if (route.row().kind != plan::Kind::protect) {
            // The new name would be a way in. Programs take this error as a sign to copy instead.
            if (is_link_source(place)) {
                return EXDEV;
            }
            if (const int outside = error_outside(write_, place)) {
                return outside;
            }
        }
        if (is_opportunistic(write_, place) || !in_.listener.is_waiting(in_.call)) {
            return error;
        }
        // The runs around a nested one hear of it too, if it is a ledger of theirs.
        for (bool own = true; route.scope != nullptr; route.scope = route.scope->outer.get()) {
            if (!std::exchange(own, false)) {
                judge(route);
                if (route.row().kind != plan::Kind::protect) {
                    continue;
                }
            }
            Attempt attempt = attempt_of(route);
            if (const Route& other = routes_.back();
                other.place == &write_.second && &place == &write_.first &&
                other.way == Route::refused && !attempt.allow.empty()) {
                attempt.allow.push_back(allowing_entry(other));
            }
            route.scope->record.add(std::move(attempt), route.row().personal, &in_.actor);
        }
        return error;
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
                if (const Route inner = route(*place); inner.way == Route::refused) {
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
            Attempt attempt = attempt_of(route);
            attempt.cause = Cause::hard_link;
            attempt.shadowed = false;
            route.scope->record.add(std::move(attempt), false, &in_.actor);
            return EROFS;
        }
        return 0;
    }

    bool lacks_directory(const Place& place) const {
        if (place.exists) {
            return false;
        }
        const Location above = in_.scope.shadow.locate(std::string(sys::parent_path(place.path)));
        return !sys::open_directory(above.root, above.path) && errno != EACCES;
    }

    /// A rule that names a missing path has it made when it is first written.
    bool gets_directory(const Route& route) const {
        const plan::Row& row = route.row();
        return row.is_users() && row.glob.empty() && row.kind <= plan::Kind::private_ &&
               !row.file.exists() && sys::is_within(route.place->path, row.file.path);
    }

    /// The errno with which the call is to fail, or 0.
    int check() const {
        for (const Route& route : routes_) {
            if (route.way != Route::kernel && route.row().kind != plan::Kind::protect &&
                !gets_directory(route) && lacks_directory(*route.place)) {
                return ENOENT;
            }
        }
        // A ledger is told of before a path that merely has no rule.
        for (const bool ledgers : {true, false}) {
            for (const Route& route : routes_) {
                if (route.way == Route::refused &&
                    (route.row().kind == plan::Kind::protect) == ledgers) {
                    return refuse(route);
                }
            }
        }
        for (const Route& route : routes_) {
            const Place& place = *route.place;
            const plan::Mount mount = route.scope->shadow.mount_at(place.path);
            if (mount.covers() && mount.file.path == place.path && !write_.changes_inode() &&
                !(route.way == Route::shadow && is_overlay(route))) {
                return EBUSY;
            }
            const bool first_write =
                route.way == Route::shadow && !is_link_source(place) &&
                !route.scope->shadow.holds(write_.changes_inode() && place.exists
                                               ? place.path
                                               : sys::parent_path(place.path));
            if (const int error =
                    first_write ? error_outside(write_, place) : check_other_names(route)) {
                return error;
            }
        }
        if (trap_.action != Action::rename) {
            return 0;
        }
        const int error = check_moved_directory(routes_.front(), routes_.back());
        return error == 0 && trap_.has_flags(RENAME_EXCHANGE)
                   ? check_moved_directory(routes_.back(), routes_.front())
                   : error;
    }

    // Going ahead.

    /// Whether the call needs what is in the file, and not only its name.
    bool needs_content(const Place& place) const {
        if (&place == &write_.second) {
            return trap_.action == Action::rename && trap_.has_flags(RENAME_EXCHANGE);
        }
        return trap_.action != Action::remove &&
               !(trap_.action == Action::open && trap_.has_flags(O_TRUNC));
    }

    /// Readies the place in the shadow. Returns an errno.
    int enter_shadow(const Route& route) const {
        constexpr std::size_t small_directory = 256;
        Shadow& shadow = route.scope->shadow;
        const Place& place = *route.place;
        if (gets_directory(route)) {
            make_shadow_directories(route);
        }
        if (shadow.holds(place.path)) {
            return 0;
        }
        if (!place.exists && plan::database_of(place.path).empty()) {
            return 0;
        }
        if (place.exists && !needs_content(place)) {
            return sys::copy_entry(shadow.locate(place.path).whole(), place.status,
                                   shadow.make_room(place.path).whole(), sys::Content::left_out);
        }
        return trap_.action == Action::metadata && place.is(S_IFDIR)
                   ? shadow.copy_in(place.path, small_directory)
                   : shadow.copy_in(place.path);
    }

    void make_shadow_directories(const Route& route) const {
        Shadow& shadow = route.scope->shadow;
        const std::string_view parent = sys::parent_path(route.place->path);
        for (std::size_t end = 0; end < parent.size() && end < route.row().file.path.size();) {
            end = std::min(parent.find('/', end + 1), parent.size());
            const std::string directory(parent.substr(0, end));
            if (::access(shadow.locate(directory).whole().c_str(), F_OK) != 0) {
                ::mkdir(shadow.make_room(directory).whole().c_str(), 0755);
                shadow.take(directory);
            }
        }
    }

    /// In an empty directory or an overlay, a real path's directories may be only the run's own.
    void make_real_directories(const Route& route) const {
        const std::string& path = route.place->path;
        const std::string_view top = std::get<Real>(route.verdict).top;
        if (write_.creates(*route.place) &&
            (gets_directory(route) || route.scope->shadow.mount_at(top).covers())) {
            sys::make_directories(std::string(top == path ? sys::parent_path(top) : top));
        }
    }

    Location location_of(const Route& route) const {
        Shadow& shadow = route.scope->shadow;
        const std::string& path = route.place->path;
        if (route.way == Route::kernel) {
            // By way of its backing, an empty directory is in one mount with TMPDIR.
            const plan::Mount mount = shadow.mount_at(path);
            return {shadow.root(),
                    mount.type == plan::Mount::Type::empty ? mount.in_backing(path) : path};
        }
        return route.way == Route::shadow ? shadow.make_room(path) : Location{in_.host_root, path};
    }

    bool can_leave_to_kernel() const {
        const bool one_directory = sys::parent_path(routes_.front().place->path) ==
                                   sys::parent_path(routes_.back().place->path);
        return one_directory && std::ranges::all_of(routes_, [&](const Route& route) {
                   // These two are truest when the kernel makes them, which it can in a free zone.
                   const bool free = route.way == Route::host &&
                                     (write_.kind() == Kind::bind || route.place->is(S_IFIFO)) &&
                                     trap_.action != Action::metadata &&
                                     write_.second.path.empty() && trap_.action != Action::remove &&
                                     in_.scope.shadow.mount_at(route.place->path).type ==
                                         plan::Mount::Type::writable;
                   return route.scope == &in_.scope && !route.place->diverted &&
                          (route.way == Route::kernel || free);
               });
    }

    Reply proceed() const {
        for (const Route& route : routes_) {
            if (route.way == Route::kernel && gets_directory(route) &&
                write_.creates(*route.place)) {
                sys::make_directories(std::string(sys::parent_path(location_of(route).whole())));
            }
        }
        if (can_leave_to_kernel()) {
            if (!lacks_directory(write_.first)) {
                tell();
            }
            return Allow{};
        }
        Reply reply = make();
        const auto* result = std::get_if<Return>(&reply);
        const bool done = result == nullptr || result->value >= 0;
        for (const Route& route : routes_) {
            conclude(route, done);
        }
        if (done) {
            tell();
        }
        return reply;
    }

    Reply make() const {
        std::array<Location, 2> locations;
        for (const Route& route : routes_) {
            if (route.way == Route::host) {
                make_real_directories(route);
            } else if (const int error = route.way == Route::shadow ? enter_shadow(route) : 0) {
                return explain_shadow_failure(route, error);
            }
            locations.at(route.place == &write_.first ? 0 : 1) = location_of(route);
        }
        if (write_.kind() == Kind::other_metadata) {
            return routes_[0].way == Route::shadow ? fail_with(EOPNOTSUPP) : Allow{};
        }
        return carry_out(in_, write_, locations[0], locations[1]);
    }

    Reply explain_shadow_failure(const Route& route, int error) const {
        const bool touches =
            write_.kind() >= Kind::set_seconds && write_.kind() <= Kind::set_nanoseconds;
        // Programs that unpack or copy into a directory set its times, and never look at them
        // again.
        if (error == EFBIG && touches && route.place->is(S_IFDIR)) {
            return fail_with(0);
        }
        const char* cause = error == EFBIG   ? "it is too large to copy"
                            : error == EBUSY ? "its owner changes it faster than it can be copied"
                                             : std::strerror(error);
        route.scope->record.note(
            Severity::notice,
            fmt::format("{} failed on {}, which could not enter the shadow: {}.",
                        write_.operation(), route.scope->record.spell(route.place->path), cause));
        return fail_with(error);
    }

    void conclude(const Route& route, bool done) const {
        Shadow& shadow = route.scope->shadow;
        const std::string& path = route.place->path;
        if (route.way == Route::shadow) {
            const bool unchanged = trap_.action == Action::metadata && !shadow.holds(path);
            if (done && write_.kind() == Kind::make_directory && is_overlay(route)) {
                shadow.release(path);
            } else if (done && !unchanged) {
                shadow.take(path);
            } else if (!shadow.holds(path)) {
                ::unlink(shadow.make_room(path).whole().c_str());
            }
        } else if (route.way == Route::host) {
            show(route);
        } else if (route.way == Route::lent && done &&
                   (!write_.changes_inode() || !route.place->exists)) {
            note_lent(route);
        }
    }

    /// Where an empty directory or an overlay stands in front of a real path, brings it into sight.
    void show(const Route& route) const {
        Shadow& shadow = route.scope->shadow;
        const std::string top(std::get<Real>(route.verdict).top);
        const bool replaced =
            top == route.place->path && (!write_.changes_inode() || !route.place->exists);
        if (!shadow.mount_at(sys::parent_path(top)).covers() ||
            !(replaced || shadow.mount_at(top).covers())) {
            return;
        }
        struct stat real {};
        shadow.set_mount(top, ::lstat(top.c_str(), &real) == 0
                                  ? std::optional(plan::Mount::Type::read_only)
                                  : std::nullopt);
        if (route.scope->rules.backend == plan::Backend::namespaces) {
            in_.context.show(top);
        }
    }

    void note_lent(const Route& route) const {
        Shadow& shadow = route.scope->shadow;
        const Place& place = *route.place;
        if (shadow.mount_at(sys::parent_path(place.path)).type != plan::Mount::Type::empty) {
            return;
        }
        const auto link_for = [&](const struct stat& file) {
            return fmt::format("{}/{}-{}", lent_directory(route.scope->rules.directories),
                               file.st_ino, std::hash<std::string>()(place.path));
        };
        struct stat now {};
        const bool exists = ::lstat(place.path.c_str(), &now) == 0;
        ::unlink(link_for(place.status).c_str());
        if (exists) {
            ::mkdir(lent_directory(route.scope->rules.directories).c_str(), S_IRWXU);
            std::ignore = ::symlink(place.path.c_str(), link_for(now).c_str());
        }
        shadow.set_mount(place.path,
                         exists ? std::optional(plan::Mount::Type::lent) : std::nullopt);
    }

    // Telling.

    void tell() const {
        for (const Route& route : routes_) {
            const Place& place = *route.place;
            Record& record = route.scope->record;
            const auto* shadowed = std::get_if<Shadowed>(&route.verdict);
            if (shadowed == nullptr || is_link_source(place) || is_opportunistic(write_, place)) {
                continue;
            }
            if (route.provisional) {
                record.add_provisional(attempt_of(route),
                                       is_beside_listed_file(*route.scope, place));
            } else if (shadowed->told == Told::as_discarded) {
                record.add_discarded(write_, place, *shadowed->row, in_.actor);
            } else if (shadowed->told != Told::no) {
                record.add(attempt_of(route), false, &in_.actor);
            } else if (&place == &write_.first && !write_.changes_inode()) {
                record.settle_provisional(place.path, write_.second.path);
            }
        }
    }

    void observe() const {
        const auto& observer = in_.context.observers.write;
        if (!observer) {
            return;
        }
        if (trap_.action == Action::open && write_.first.is(S_IFREG) &&
            in_.context.observers.read && (trap_.flags & (O_WRONLY | O_TRUNC)) == 0) {
            in_.context.observers.read(write_.first.path, in_.actor.author());
        }
        for (const Route& route : routes_) {
            const Place& place = *route.place;
            if (!is_link_source(place) && !place.is(S_IFIFO) &&
                (route.way == Route::host || !lacks_directory(place))) {
                const bool moved_away = &place == &write_.first && trap_.action == Action::rename;
                observer(place.path, moved_away ? "unlink" : write_.operation(),
                         [&] { return in_.actor.test(); });
            }
        }
    }

    const Case& in_;
    const Write& write_;
    const Trap& trap_;
    std::vector<Route> routes_; ///< For the places that have a name.
};

} // namespace

std::string lent_directory(const plan::PrivateDirectories& directories) {
    return directories.root + "/lent";
}

Reply answer_write(const Case& in, const Write& write) { return Writing(in, write).answer(); }

} // namespace belljar::watch
