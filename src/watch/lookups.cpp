#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/answers.hpp"
#include "belljar/watch/entering.hpp"

#include <cstring>

namespace belljar::watch {
namespace {

/// access(2) says yes where a write would succeed. In the project it also does where a write would
/// be an offence, so that the test goes on to try it, and is named.
Reply answer_whether_writable(const Case& in, const Place& place) {
    const int mode = static_cast<int>(in.trap.value());
    if (!place.exists) {
        return fail_with(place.error);
    }
    if (place.path.empty() || place.open_for_writing || sys::is_within(place.path, "/proc") ||
        !(place.is(S_IFREG) || place.is(S_IFDIR))) {
        return Allow{};
    }
    Location location{in.host_root, place.path};
    for (Scope* scope = &in.scope; scope != nullptr; scope = scope->outer.get()) {
        const plan::Verdict verdict = scope->judge.table().decide(
            {place.path,
             place.is(S_IFDIR) ? plan::Shape::empty_directory : plan::Shape::file,
             {},
             [&] { return scope->record.is_known(in.actor, place.path); }});
        const plan::Row& row = row_of(verdict);
        const auto* refused = std::get_if<plan::Refused>(&verdict);
        if (refused != nullptr && !(refused->offence && row.role != plan::Role::git &&
                                    sys::is_within(place.path, scope->rules.project))) {
            return fail_with(EROFS);
        }
        if (scope->shadow.holds(place.path) || scope->shadow.mount_at(place.path).covers() ||
            row.role == plan::Role::private_directories) {
            location = scope->shadow.locate(place.path);
            break;
        }
    }
    const auto caller = in.as_caller();
    const int result = caller ? ::faccessat(AT_FDCWD, location.whole().c_str(), mode, AT_EACCESS)
                              : ::access(location.whole().c_str(), mode);
    return fail_with(result == 0 ? 0 : errno);
}

/// When the shadow changed a real directory's entries, if nothing real has changed them since.
std::optional<timespec> later_change(const Case& in, const Place& place) {
    const auto ours = in.scope.shadow.last_change(place.path);
    const timespec& real = place.status.st_ctim;
    return ours && std::tie(ours->tv_sec, ours->tv_nsec) > std::tie(real.tv_sec, real.tv_nsec)
               ? ours
               : std::nullopt;
}

/// Makes the call on the file that the run sees, which the kernel would not find.
Read<Reply> answer_from_shadow(const Case& in, const Place& place) {
    const Trap& trap = in.trap;
    const std::string file = in.scope.shadow.locate(place.path).whole();
    const std::optional<timespec> changed = later_change(in, place);
    switch (trap.call->kind) {
    case Kind::stat: {
        struct stat status = place.status;
        if (changed) {
            status.st_mtim = status.st_ctim = *changed;
        }
        return trap.wide ? in.put(trap.value(), bytes_of(status), 0)
                         : refuse_without_library(in, place);
    }
    case Kind::statx: {
        struct statx status {};
        if (::statx(AT_FDCWD, file.c_str(), AT_SYMLINK_NOFOLLOW, trap.value(1), &status) != 0) {
            return fail_with(errno);
        }
        if (changed) {
            status.stx_mtime =
                status.stx_ctime = {changed->tv_sec, static_cast<unsigned>(changed->tv_nsec)};
        }
        return in.put(trap.value(2), bytes_of(status), 0);
    }
    case Kind::access:
        return fail_with(place.is(S_IFLNK) ||
                                 ::access(file.c_str(), static_cast<int>(trap.value())) == 0
                             ? 0
                             : errno);
    case Kind::read_link: {
        const std::string target =
            sys::read_link(file).value_or("").substr(0, static_cast<int>(trap.value(1)));
        return target.empty() ? fail_with(EINVAL) : in.put(trap.value(), target, target.size());
    }
    case Kind::open:
    case Kind::open_how: {
        // The kernel hands over no O_PATH descriptor. A FIFO's open waits for a writer.
        const int flags =
            static_cast<int>(trap.flags & ~(O_PATH | O_CREAT)) | O_NOFOLLOW | O_NOCTTY;
        const int fd = in.workers.unlocked([&] {
            const auto caller = in.as_caller();
            const int opened = ::open(file.c_str(), flags | O_CLOEXEC);
            return opened < 0 ? -errno : opened;
        });
        return fd < 0 ? fail_with(-fd) : GiveFile{sys::Fd(fd), trap.has_flags(O_CLOEXEC)};
    }
    default: return refuse_without_library(in, place);
    }
}

/// Among the real files the caller's own path may lead on, so it gets one that ends in this error.
std::string path_that_fails(const Case& in, int error) {
    const Location loop{in.scope.shadow.root(), in.scope.rules.directories.lib() + "/loop"};
    switch (error) {
    case ELOOP: std::ignore = ::symlink("loop", loop.whole().c_str()); return loop.path + "/.";
    case ENOENT: return in.scope.rules.directories.lib() + "/absent/.";
    case ENOTDIR: return "/dev/null/.";
    default: return "";
    }
}

} // namespace

Reply refuse_without_library(const Case& in, const Place& place) {
    in.scope.record.note(
        Severity::notice,
        fmt::format("{}'s {} failed: {} is in the shadow, where a Go or static program cannot "
                    "enter, execute or connect. Use $TMPDIR for it.",
                    in.actor.thread().program, in.trap.call->name,
                    in.scope.record.spell(place.path)));
    return fail_with(EOPNOTSUPP);
}

Read<Reply> answer_lookup(const Case& in, Listings& listings) {
    const Trap& trap = in.trap;
    const Kind kind = trap.call->kind;
    const bool moves =
        kind == Kind::change_directory && in.inspector.remembered_directory(in.pid()) != nullptr;
    const bool asks_to_write = kind == Kind::access && (trap.value() & W_OK) != 0;
    const bool shadows = in.scope.traps(plan::lookups);
    if (!moves && !asks_to_write && !in.context.observers.read && kind != Kind::open_how &&
        trap.action != Action::open && (!shadows || in.scope.view.is_plain(in.pid(), trap.first))) {
        return Allow{};
    }
    auto place = in.scope.view.locate(in.pid(), trap.first);
    if (moves && (!place || place->is(S_IFDIR))) {
        in.inspector.change_directory(in.pid(), place ? place->path : "");
    }
    if (!place) {
        return shadows ? tl::unexpected<int>(place.error()) : Read<Reply>(Allow{});
    }
    if (asks_to_write) {
        return answer_whether_writable(in, *place);
    }
    if (kind == Kind::list) {
        return listings.answer(in, *place);
    }
    if (trap.action != Action::look && place->is(S_IFREG) && !place->path.empty() &&
        in.context.observers.read) {
        in.context.observers.read(place->path, in.actor.author());
    }
    copy_if_named(in, *place);
    // An open that may create is made here, in case the file's owner has just moved it away.
    const bool may_create = trap.action == Action::open && place->is(S_IFREG);
    const bool has_other_times =
        (kind == Kind::statx || (kind == Kind::stat && trap.wide)) && later_change(in, *place);
    if (trap.first.path.empty() || place->path.empty() ||
        (!may_create && !has_other_times &&
         in.scope.view.kernel_finds(in.pid(), trap.first, *place))) {
        return Allow{};
    }
    return place->exists ? answer_from_shadow(in, *place) : fail_with(place->error);
}

Read<Reply> answer_where(const Case& in, std::uint64_t address) {
    const auto question = in.inspector.read<std::array<std::int32_t, 2>>(in.pid(), address);
    const std::uint64_t path_at = address + offsetof(belljar_where, path);
    const auto path = in.inspector.read_string(in.pid(), path_at);
    if (!question || !path) {
        return tl::unexpected<int>(question ? path.error() : question.error());
    }
    const auto [directory, flags] = *question;
    const Name name{directory, *path, (flags & BELLJAR_FOLLOWS) != 0};
    auto place = in.scope.view.locate(in.pid(), name);
    if (place) {
        ((flags & BELLJAR_WATCHES) != 0 ? copy_if_shadowed : copy_if_named)(in, *place);
    }
    if (const std::string failing = place ? "" : path_that_fails(in, place.error());
        !failing.empty()) {
        return in.put(path_at, failing + '\0', 0);
    }
    // A file that is missing from the shadow may be there by the time that the caller looks.
    if (!place || place->path.empty() || !place->diverted ||
        (place->exists && in.scope.view.kernel_finds(in.pid(), name, *place))) {
        return fail_with(EEXIST);
    }
    const bool directory_only = path->ends_with('/') || path->ends_with("/.");
    std::string found = in.scope.shadow.locate(place->path).path + (directory_only ? "/" : "");
    return found.size() < PATH_MAX ? in.put(path_at, found + '\0', 0) : fail_with(EEXIST);
}

} // namespace belljar::watch
