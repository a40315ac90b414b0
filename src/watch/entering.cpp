#include "belljar/watch/entering.hpp"

#include "belljar/sys/copy.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <cstdio>
#include <cstring>

namespace belljar::watch {
namespace {

constexpr std::size_t small_directory = 256;

/// Whether the file is still there after the call, under this name or another.
bool outlasts(const Write& write, const Place& place) {
    if (&place == &write.second) {
        return write.trap.action == Action::rename && write.trap.has_flags(RENAME_EXCHANGE);
    }
    return write.trap.action != Action::remove;
}

void make_missing_directories(const Route& route) {
    Shadow& shadow = route.scope->shadow;
    const std::string_view parent = sys::parent_path(route.place->path);
    for (std::size_t end = 0; end < parent.size() && end < route.row().file.path.size();) {
        end = std::min(parent.find('/', end + 1), parent.size());
        const std::string directory(parent.substr(0, end));
        if (::access(shadow.locate(directory).whole().c_str(), F_OK) != 0) {
            ::mkdir(shadow.make_room(directory).whole().c_str(), 0755);
            shadow.take(directory);
            shadow.add_directories(directory);
        }
    }
}

/// Returns an errno.
int copy_for(const Write& write, const Place& place, Shadow& shadow) {
    if (!place.exists && plan::database_of(place.path).empty()) {
        return 0;
    }
    const bool empties = write.trap.action == Action::open && write.trap.has_flags(O_TRUNC);
    if (place.exists && (empties || !outlasts(write, place))) {
        return sys::copy_entry(shadow.locate(place.path).whole(), place.status,
                               shadow.make_room(place.path).whole(), sys::Content::left_out);
    }
    return write.trap.action == Action::metadata && place.is(S_IFDIR)
               ? shadow.copy_in(place.path, small_directory)
               : shadow.copy_in(place.path);
}

int explain_failure(const Write& write, const Route& route, int error) {
    // Programs that unpack or copy into a directory set its times, and never look at them again.
    if (error == EFBIG && write.sets_times() && route.place->is(S_IFDIR)) {
        return 0;
    }
    const char* cause = std::strerror(error);
    if (error == EFBIG) {
        cause = "it is too large to copy";
    } else if (error == EBUSY) {
        cause = "its owner changes it faster than it can be copied. Pause the owner, or use "
                "WAL mode";
    }
    route.scope->record.note(Severity::notice,
                             fmt::format("{} failed on {}, which could not enter the shadow: {}.",
                                         write.operation(),
                                         route.scope->record.spell(route.place->path), cause));
    return error;
}

/// Points the caller's descriptors for reading a real file at its copy, so that they show what is
/// written. Those of other processes are out of reach.
void move_readers(const Case& in, const std::string& path, const Location& copy) {
    const std::string table = fmt::format("/proc/{}/fd/", in.pid());
    for (const std::string& number : sys::list_directory(table)) {
        if (sys::read_link(table + number) != path) {
            continue;
        }
        const auto fd = static_cast<int>(sys::parse_number(number).value_or(0));
        const auto theirs = describe_descriptor(in.pid(), fd);
        if (!theirs || (theirs->flags & (O_ACCMODE | O_PATH)) != O_RDONLY) {
            continue;
        }
        const sys::Fd own(::open(copy.whole().c_str(), theirs->flags | O_CLOEXEC));
        if (own && ::lseek(own.get(), theirs->position, SEEK_SET) >= 0) {
            in.listener.replace_descriptor(in.call, fd, own.get(), theirs->flags);
        }
    }
}

bool lacks_copy(const Scope& scope, const Place& place) {
    return scope.traps(plan::lookups) && !place.path.empty() && !scope.shadow.find(place.path) &&
           !scope.shadow.mount_at(place.path).covers();
}

void copy_early(const Case& in, Place& place) {
    Shadow& shadow = in.scope.shadow;
    if (shadow.copy_in(place.path, small_directory) != 0) {
        return;
    }
    const Location copy = shadow.locate(place.path);
    ::lstat(copy.whole().c_str(), &place.status);
    place.diverted = true;
    if (place.is(S_IFREG)) {
        move_readers(in, place.path, copy);
    }
}

} // namespace

std::optional<int> enter_shadow(const Case& in, const Write& write, const Route& route) {
    Shadow& shadow = route.scope->shadow;
    const Place& place = *route.place;
    if (Routes::gets_directory(route)) {
        make_missing_directories(route);
    }
    if (shadow.holds(place.path)) {
        return std::nullopt;
    }
    const std::string database(plan::database_of(place.path));
    const bool may_bring_database = !database.empty() && !shadow.holds(database);
    if (const int error = copy_for(write, place, shadow)) {
        return explain_failure(write, route, error);
    }
    if (place.is(S_IFREG) && outlasts(write, place)) {
        move_readers(in, place.path, shadow.make_room(place.path));
    }
    if (may_bring_database && shadow.holds(database)) {
        move_readers(in, database, shadow.locate(database));
    }
    return std::nullopt;
}

void copy_if_named(const Case& in, Place& place) {
    Scope& scope = in.scope;
    if (!place.is(S_IFREG) || !lacks_copy(scope, place)) {
        return;
    }
    const plan::Verdict verdict = scope.judge.table().decide(
        {place.path, plan::Shape::file, {}, [&] { return scope.record.is_named(place.path); }});
    const auto* shadowed = std::get_if<plan::Shadowed>(&verdict);
    if (shadowed != nullptr && (shadowed->told == plan::Shadowed::Told::as_known ||
                                shadowed->row->file.path == place.path)) {
        copy_early(in, place);
    }
}

void copy_if_shadowed(const Case& in, Place& place) {
    Scope& scope = in.scope;
    const plan::Table& table = scope.judge.table();
    if (!(place.is(S_IFREG) || place.is(S_IFDIR)) || !lacks_copy(scope, place)) {
        return;
    }
    const plan::Verdict verdict = table.decide(
        {place.path, place.is(S_IFDIR) ? plan::Shape::directory : plan::Shape::file, {}, [&] {
             return scope.record.is_covered(in.actor, place.path);
         }});
    const auto* shadowed = std::get_if<plan::Shadowed>(&verdict);
    // A directory's copy would take with it what is to stay real.
    const auto stays_real = [&](const plan::Row& row) {
        return row.is_real() &&
               (row.is_users() || shadowed->told == plan::Shadowed::Told::as_offence);
    };
    if (shadowed != nullptr && table.rooted_beneath(place.path, stays_real) == nullptr) {
        copy_early(in, place);
    }
}

} // namespace belljar::watch
