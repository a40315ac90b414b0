// Sends a write along its routes, and tells of it.
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/answers.hpp"
#include "belljar/watch/entering.hpp"
#include "belljar/watch/lent.hpp"
#include "belljar/watch/routes.hpp"

#include <dirent.h>

#include <cstdio>

#include <fnmatch.h>

namespace belljar::watch {
namespace {

using plan::Real;
using plan::Shadowed;
using Told = Shadowed::Told;

/// In an ordinary user's namespace no other user or group exists, and chown would say so.
bool must_carry_out(const Case& in, const Write& write) {
    return in.unguarded || (write.kind() == Kind::change_owner && ::geteuid() != 0 &&
                            in.scope.rules.backend == plan::Backend::namespaces &&
                            in.scope.view.has_usual_ids(in.pid()));
}

/// Devices, the kernel's own files, and what the caller has open for writing already.
std::optional<Reply> answer_without_rules(const Case& in, const Write& write) {
    const Place& place = write.first;
    const bool opens = write.trap.action == Action::open && !write.is_exclusive_open();
    const bool device = place.is(S_IFCHR) || place.is(S_IFBLK);
    if (write.trap.action == Action::link || write.trap.action == Action::rename) {
        return write.second.path.empty() ? std::optional<Reply>(fail_with(ENOENT)) : std::nullopt;
    }
    if (write.trap.action == Action::truncate && !place.is(S_IFREG)) {
        return std::nullopt;
    }
    if ((opens ? device : place.open_for_writing && !device) && must_carry_out(in, write)) {
        return carry_out(in, write, {in.host_root, place.path}, {});
    }
    // Landlock has no rule for a file that the supervisor opened.
    if (place.open_for_writing && opens && place.is(S_IFREG)) {
        sys::Fd file(::open(sys::path_of(place.open_for_writing->get()).c_str(),
                            static_cast<int>(write.trap.flags & ~O_CREAT) | O_CLOEXEC));
        return file ? GiveFile{std::move(file), write.trap.has_flags(O_CLOEXEC)} : fail_with(errno);
    }
    if ((place.open_for_writing && !device) || place.path.empty() || (device && opens) ||
        sys::is_within(place.path, "/proc") || sys::is_within(place.path, "/dev/mqueue")) {
        return Allow{};
    }
    if (device && write.trap.action == Action::metadata &&
        (write.sets_times() || sys::is_within(place.path, "/dev/pts"))) {
        return carry_out(in, write, {in.host_root, place.path}, {});
    }
    // An unnamed file changes no directory, so it is made where the run's own files are.
    if (write.trap.action == Action::open && write.trap.has_flags(O_TMPFILE) && place.is(S_IFDIR) &&
        !sys::is_within(place.path, in.scope.rules.directories.root)) {
        const bool real =
            std::holds_alternative<Real>(in.scope.judge.decide(place, plan::Shape::directory));
        return carry_out(in, write,
                         real && !in.scope.outer && !place.diverted
                             ? Location{in.host_root, place.path}
                             : Location{in.scope.shadow.root(), in.scope.rules.directories.tmp()},
                         {});
    }
    return std::nullopt;
}

/// The run's own, or one that a hook has made in it for a test.
bool is_tmpdir(const Case& in, const Place& place) {
    const std::string tmp = in.scope.rules.directories.tmp();
    const std::string inside(sys::short_path(place.path, tmp));
    return place.path == tmp || ::fnmatch(".t[0-9]*/*/t", inside.c_str(), FNM_PATHNAME) == 0;
}

/// Under Landlock, Go and static programs see the real HOME. If that lacks a directory which the
/// empty HOME starts with, they make it, and are not to be told that it exists.
bool makes_usual_directory(const Case& in, const Write& write) {
    const Place& place = write.first;
    return write.kind() == Kind::make_directory && place.is(S_IFDIR) && place.diverted &&
           std::ranges::count(plan::usual_in_home,
                              sys::short_path(place.path, in.scope.rules.home)) > 0 &&
           ::access(place.path.c_str(), F_OK) != 0;
}

bool has_entries(const Case& in, const Place& place) {
    return place.is(S_IFDIR) && !in.scope.shadow.list(place.path).empty();
}

int certain_error(const Case& in, const Write& write) {
    if (const int error = write.error_by_names()) {
        return error;
    }
    const bool replaces = write.trap.action == Action::rename &&
                          !write.trap.has_flags(RENAME_EXCHANGE) &&
                          write.first.path != write.second.path;
    return (write.trap.action == Action::remove && has_entries(in, write.first)) ||
                   (replaces && has_entries(in, write.second))
               ? ENOTEMPTY
               : 0;
}

/// Outside belljar, the file that is absent here may have been there to remove.
void tell_removal_of_absent(const Case& in, const Write& write) {
    const Place& place = write.first;
    if (write.trap.action != Action::remove || place.exists) {
        return;
    }
    const plan::Verdict verdict = in.scope.judge.table().decide(plan::Question{place.path});
    const auto* shadowed = std::get_if<Shadowed>(&verdict);
    if (struct stat real{}; shadowed != nullptr && shadowed->told == Told::as_discarded &&
                            ::lstat(place.path.c_str(), &real) == 0) {
        in.scope.record.add_discarded(write, place, *shadowed->row, in.actor);
    }
}

class Writing {
public:
    Writing(const Case& in, const Write& write, const Routes& routes)
        : in_(in), write_(write), trap_(write.trap), routes_(routes) {}

    Reply answer() const {
        if (is_beyond_sight()) {
            return Allow{};
        }
        observe();
        const int error = check_write(in_, write_, routes_);
        return error != 0 ? fail_with(error) : proceed();
    }

private:
    /// A process with mounts of its own may have put anything there. Mounts still guard the real
    /// files.
    bool is_beyond_sight() const {
        return in_.scope.rules.backend == plan::Backend::namespaces &&
               std::ranges::any_of(routes_.all(), [&](const Route& route) {
                   return route.row().kind != plan::Kind::protect &&
                          in_.scope.view.is_remounted(in_.pid(), *route.place);
               });
    }

    /// In an empty directory or an overlay, a real path's directories may be only the run's own.
    void make_real_directories(const Route& route) const {
        const std::string& path = route.place->path;
        const std::string_view top = std::get<Real>(route.verdict).top;
        if (write_.creates(*route.place) &&
            (Routes::gets_directory(route) || route.scope->shadow.mount_at(top).covers())) {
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

    /// A bind, and a FIFO's open, are truest when the kernel makes them, as it can in a free zone.
    bool is_channel_in_free_zone(const Route& route) const {
        const bool opens_fifo = trap_.action == Action::open && route.place->is(S_IFIFO);
        return route.way == Route::host && (write_.kind() == Kind::bind || opens_fifo) &&
               in_.scope.shadow.mount_at(route.place->path).type == plan::Mount::Type::writable;
    }

    /// An ordinary user's overlay answers that with EXDEV, and carry_out() then makes a copy.
    bool moves_directory_in_overlay(const Route& route) const {
        return trap_.action == Action::rename && route.place->is(S_IFDIR) &&
               in_.scope.shadow.mount_at(route.place->path).type == plan::Mount::Type::overlay;
    }

    bool can_leave_to_kernel() const {
        const bool one_directory = sys::parent_path(routes_.all().front().place->path) ==
                                   sys::parent_path(routes_.all().back().place->path);
        return one_directory && !must_carry_out(in_, write_) &&
               std::ranges::all_of(routes_.all(), [&](const Route& route) {
                   return route.scope == &in_.scope && !route.place->diverted &&
                          !moves_directory_in_overlay(route) &&
                          (route.way == Route::kernel || is_channel_in_free_zone(route));
               });
    }

    Reply proceed() const {
        for (const Route& route : routes_.all()) {
            if (route.way == Route::kernel && Routes::gets_directory(route) &&
                write_.creates(*route.place)) {
                sys::make_directories(std::string(sys::parent_path(location_of(route).whole())));
            }
        }
        if (can_leave_to_kernel()) {
            if (!routes_.lacks_directory(write_.first)) {
                tell();
            }
            return Allow{};
        }
        Reply reply = make();
        const bool done = is_success(reply) || std::holds_alternative<Allow>(reply);
        for (const Route& route : routes_.all()) {
            conclude(route, done);
        }
        if (done) {
            tell();
        }
        return reply;
    }

    /// Whether it removes or replaces a directory of the shadow, or moves one out.
    bool takes_directory_away(const Route& route) const {
        const Route& last = routes_.all().back();
        return route.place->is(S_IFDIR) && !write_.changes_inode() &&
               (&route == &last || last.way != Route::shadow ||
                last.scope->shadow.mount_at(last.place->path).type == plan::Mount::Type::empty);
    }

    Reply make() const {
        std::array<Location, 2> locations;
        for (const Route& route : routes_.all()) {
            if (route.way == Route::host) {
                make_real_directories(route);
            } else if (route.way == Route::shadow) {
                if (const auto answer = enter_shadow(in_, write_, route)) {
                    return fail_with(*answer);
                }
                if (takes_directory_away(route)) {
                    route.scope->shadow.forget_directories(route.place->path);
                }
            }
            locations.at(route.place == &write_.first ? 0 : 1) = location_of(route);
        }
        if (write_.kind() == Kind::other_metadata) {
            return routes_.all()[0].way == Route::shadow ? fail_with(EOPNOTSUPP) : Allow{};
        }
        return carry_out(in_, write_, locations[0], locations[1]);
    }

    void conclude(const Route& route, bool done) const {
        Shadow& shadow = route.scope->shadow;
        const std::string& path = route.place->path;
        if (route.way == Route::shadow) {
            if (done && (!write_.changes_inode() || !route.place->exists)) {
                shadow.note_change(sys::parent_path(path));
            }
            const bool unchanged = trap_.action == Action::metadata && !shadow.holds(path);
            if (done && write_.kind() == Kind::make_directory && Routes::is_overlay(route)) {
                shadow.release(path);
            } else if (done && !unchanged) {
                shadow.take(path, !route.place->aliases.empty());
                if (write_.kind() == Kind::make_directory ||
                    (trap_.action == Action::rename && write_.first.is(S_IFDIR))) {
                    shadow.add_directories(path);
                }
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
        const bool exists =
            list_lent_name(route.scope->rules.directories, place.path, place.status.st_ino);
        shadow.set_mount(place.path,
                         exists ? std::optional(plan::Mount::Type::lent) : std::nullopt);
    }

    void tell() const {
        for (const Route& route : routes_.all()) {
            const Place& place = *route.place;
            Record& record = route.scope->record;
            const auto* shadowed = std::get_if<Shadowed>(&route.verdict);
            if (shadowed == nullptr || routes_.is_link_source(place) ||
                is_opportunistic(write_, place)) {
                continue;
            }
            if (route.provisional) {
                record.add_provisional(routes_.attempt_of(route),
                                       routes_.is_beside_listed_file(*route.scope, place));
            } else if (shadowed->told == Told::as_discarded) {
                record.add_discarded(write_, place, *shadowed->row, in_.actor);
            } else if (shadowed->told != Told::no) {
                record.add(routes_.attempt_of(route), false, &in_.actor);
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
        for (const Route& route : routes_.all()) {
            const Place& place = *route.place;
            if (!routes_.is_link_source(place) && !place.is(S_IFIFO) &&
                (route.way == Route::host || !routes_.lacks_directory(place))) {
                const bool moved_away = &place == &write_.first && trap_.action == Action::rename;
                observer(place.path, moved_away ? "unlink" : write_.operation(),
                         [&] { return in_.actor.test(); });
            }
        }
    }

    const Case& in_;
    const Write& write_;
    const Trap& trap_;
    const Routes& routes_;
};

} // namespace

Reply answer_write(const Case& in, const Write& write) {
    if (auto reply = answer_without_rules(in, write)) {
        return std::move(*reply);
    }
    if (makes_usual_directory(in, write)) {
        return fail_with(0);
    }
    // Even a call that must fail is answered here: the file's owner may be rotating it right now.
    if (const int error = certain_error(in, write)) {
        tell_removal_of_absent(in, write);
        return fail_with(error);
    }
    // TMPDIR stays, as /tmp does when a test prunes empty parents. One may also wipe it whole.
    if (write.trap.action == Action::remove && is_tmpdir(in, write.first)) {
        return fail_with(0);
    }
    return Writing(in, write, Routes(in, write)).answer();
}

} // namespace belljar::watch
