// Marks the calls that the supervisor need not see, and redirects lookups into the shadow.
//
// A mark is a value in the register of a system call's sixth argument. libc leaves that register
// alone; where something does not, the call is merely trapped.
#include "call.h"
#include "interpose.h"
#include "paths.h"
#include "text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

static long do_nothing(long first, ...) { return first; }

static long with_mark(strategy* how, struct call* call) {
    call->word[5] = BELLJAR_MARK;
    long result = how(call);
    call->word[5] = 0;
    // Take the mark out of the register, where a later call would bear it by accident.
    long (*volatile clear)(long, ...) = do_nothing;
    return clear(result, 0L, 0L, 0L, 0L, 0L);
}

/// For changes to the mode, owner or times of the descriptor in the first argument. The supervisor
/// has judged one that is open for writing. It alone knows the ids outside a user namespace.
long change_descriptor(struct call* call) {
    int error = errno;
    long mode = raw_call(SYS_fcntl, call->word[0], F_GETFL, 0, 0, 0, 0) & O_ACCMODE;
    errno = error;
    if (mode == O_WRONLY || mode == O_RDWR) {
        long result = with_mark(repeat, call);
        if (!failed_with(EINVAL, result)) {
            return result;
        }
        errno = error;
    }
    return repeat(call);
}

/// Whether the supervisor would give a marked call the same error.
static bool is_final(int error) {
    return !hints.generation && (error == EEXIST || error == ENOENT || error == ENOTEMPTY ||
                                 error == EISDIR || error == ENOTDIR);
}

/// The kernel refuses a marked call outside the free zones, and it is then made again unmarked.
static long try_marked(struct call* call, bool free) {
    int error = errno;
    if (free) {
        long result = with_mark(repeat, call);
        if ((int)result != -1 || is_final(errno)) {
            return result;
        }
    }
    errno = error;
    return repeat(call);
}

long change_entry(struct call* call) {
    return try_marked(call, is_free(directory_of(call), text_at(call, call->path)));
}

/// The supervisor keeps each TMPDIR from being removed, and they are all called "t".
long remove_entry(struct call* call) {
    const char* path = text_at(call, call->path);
    bool kept = path && (equal(base_name(path), "t") || ends_with(path, "/t/"));
    return kept ? repeat(call) : change_entry(call);
}

/// The new name follows the old.
long move_entry(struct call* call) {
    bool at = call->directory != NONE;
    return try_marked(call,
                      is_free(directory_of(call), text_at(call, call->path)) &&
                          is_free(at ? (int)call->word[2] : AT_FDCWD, text_at(call, at ? 3 : 1)));
}

static long plainly(strategy* how, struct call* call) {
    return hints.lookups_trapped ? with_mark(how, call) : how(call);
}

/// Apart from its caller, so that only the calls that need it have room made for a path.
__attribute__((noinline)) static long redirect(strategy* how, struct call* call, int flags) {
    struct belljar_where where;
    const char* path = text_at(call, call->path);
    if (is_elsewhere(&where, directory_of(call), path, flags)) {
        call->word[call->path] = (long)where.path;
    }
    long result = plainly(how, call);
    call->word[call->path] = (long)path;
    return result;
}

static long look_with(strategy* how, struct call* call, bool follows) {
    return may_be_shadowed(directory_of(call), text_at(call, call->path), follows)
               ? redirect(how, call, follows ? BELLJAR_FOLLOWS : 0)
               : plainly(how, call);
}

static bool follows_link(const struct call* call) {
    return call->flags == NONE ||
           (call->flags != ENTRY && !(call->word[call->flags] & AT_SYMLINK_NOFOLLOW));
}

long look(struct call* call) { return look_with(repeat, call, follows_link(call)); }

long watch_path(struct call* call) {
    return hints.lookups_trapped && call->word[call->path]
               ? redirect(repeat, call, BELLJAR_FOLLOWS | BELLJAR_WATCHES)
               : look(call);
}

/// A file that is to be read is left to the supervisor if that traps the call, since it may have to
/// enter the shadow first. A nested run cannot tell whether the outer one does.
static long read_with(strategy* how, struct call* call, bool follows) {
    if (!may_be_shadowed(directory_of(call), text_at(call, call->path), follows)) {
        return plainly(how, call);
    }
    return hints.lookups_trapped && !hints.asks_always
               ? how(call)
               : redirect(how, call, follows ? BELLJAR_FOLLOWS : 0);
}

long look_stream(struct call* call) {
    const char* mode = text_at(call, 1);
    return mode && *mode == 'r' && !find(mode, "+") ? read_with(open_stream, call, true)
                                                    : open_stream(call);
}

/// Newer versions of glibc clear the mark's register in open. Unless another library stands in for
/// that too, the system call does as well.
static long open_keeping_mark(struct call* call) {
    static void* open_cache;
    static void* libcs_cache;
    if (call->word[5] != BELLJAR_MARK ||
        next_definition(&open_cache, "open") != next_definition(&libcs_cache, "__open")) {
        return open_path(call);
    }
    long* word = &call->word[call->path];
    struct call raw = {NULL, {directory_of(call), word[0], word[1], word[2], 0, BELLJAR_MARK},
                       0,    1,
                       2,    SYS_openat};
    return open_path(&raw);
}

/// A file that exists may have a hard link to a ledger, so only an exclusive create is marked.
long open_file(struct call* call) {
    long* flags = &call->word[call->flags];
    long asked = *flags;
    if ((asked & O_PATH) || !(asked & (O_ACCMODE | O_CREAT | O_TRUNC))) {
        bool follows = !(asked & O_NOFOLLOW);
        long fd = asked & O_PATH ? look_with(open_keeping_mark, call, follows)
                                 : read_with(open_keeping_mark, call, follows);
        note_open((int)fd, asked & O_DIRECTORY);
        return fd;
    }
    int error = errno;
    if ((asked & O_CREAT) && is_free(directory_of(call), text_at(call, call->path))) {
        *flags = (asked | O_EXCL) & ~O_TRUNC;
        long fd = with_mark(open_keeping_mark, call);
        if ((int)fd >= 0 || (is_final(errno) && (errno != EEXIST || (asked & O_EXCL)))) {
            return fd;
        }
    }
    errno = error;
    *flags = asked;
    return open_path(call);
}

static long forget(long stream) {
    if (stream) {
        note_open(dirfd((DIR*)stream), true); // NOLINT(performance-no-int-to-ptr)
    }
    return stream;
}

long open_directory(struct call* call) { return forget(look_with(open_stream, call, true)); }

long adopt_directory(struct call* call) { return forget(make(call)); }

long list_directory(struct call* call) {
    DIR* stream = (DIR*)call->word[0]; // NOLINT(performance-no-int-to-ptr)
    long result = hints.lookups_trapped && lists_plainly(dirfd(stream))
                      ? with_mark(read_directory, call)
                      : read_directory(call);
    struct dirent* entry = (struct dirent*)result; // NOLINT(performance-no-int-to-ptr)
    if (entry && entry->d_type == DT_DIR) {
        entry->d_ino = identify(0, entry->d_ino).inode;
    }
    return result;
}

static long unshadowed(long path) {
    if (path) {
        unshadow((char*)path); // NOLINT(performance-no-int-to-ptr)
    }
    return path;
}

// libc makes several calls for each of these two, and the mark could reach one that needs the trap.

static long resolve_unmarked(struct call* call) {
    call->word[5] = 0;
    return open_stream(call);
}

long resolve_path(struct call* call) { return unshadowed(look_with(resolve_unmarked, call, true)); }

static long scan_unmarked(struct call* call) {
    call->word[5] = 0;
    return repeat(call);
}

long scan_directory(struct call* call) { return look_with(scan_unmarked, call, true); }

long name_working_directory(struct call* call) { return unshadowed(make(call)); }

/// A program in the shadow finds its other files by way of /proc/self/exe.
long read_link(struct call* call) {
    long size = look(call);
    char* target = (char*)text_at(call, call->path + 1);
    if (!hints.lookups_trapped || size <= 0 || size >= call->word[call->path + 2] ||
        !after(text_at(call, call->path), "/proc/")) {
        return size;
    }
    target[size] = 0;
    unshadow(target);
    return (long)length(target);
}

/// For a call with an address and its size in these words. A path in the shadow may be too long for
/// an address, so the socket is named by a descriptor.
static long reach(strategy* how, struct call* call, long* address_word, long* size_word) {
    const struct sockaddr_un* given = (void*)*address_word; // NOLINT(performance-no-int-to-ptr)
    size_t size = (socklen_t)*size_word;
    char path[sizeof given->sun_path + 1];
    struct belljar_where where;
    if (!given || size <= sizeof given->sun_family || given->sun_family != AF_UNIX ||
        !put_within(path, sizeof path, given->sun_path, size - sizeof given->sun_family) ||
        !may_be_shadowed(AT_FDCWD, path, true) ||
        !is_elsewhere(&where, AT_FDCWD, path, BELLJAR_FOLLOWS)) {
        return how(call);
    }
    long fd =
        raw_call(SYS_openat, AT_FDCWD, (long)where.path, O_PATH | O_CLOEXEC, 0, 0, BELLJAR_MARK);
    if (fd < 0) {
        return -1;
    }
    struct sockaddr_un address;
    address.sun_family = AF_UNIX;
    char* end = put_number(put(address.sun_path, "/proc/self/fd/"), (uint32_t)fd);
    *address_word = (long)&address;
    *size_word = end - (char*)&address;
    long result = how(call);
    *address_word = (long)given;
    int error = errno;
    raw_call(SYS_close, fd, 0, 0, 0, 0, 0);
    errno = error;
    return result;
}

long connect_path(struct call* call) {
    return reach(connect_socket, call, &call->word[1], &call->word[2]);
}

long send_to_path(struct call* call) {
    return reach(send_data, call, &call->word[4], &call->word[5]);
}

/// The call's two spare words hold the message's address.
static long send_readdressed(struct call* call) {
    struct msghdr message = *(const struct msghdr*)text_at(call, 1);
    message.msg_name = (void*)text_at(call, 3);
    message.msg_namelen = (socklen_t)call->word[4];
    struct call copy = {call->next, {call->word[0], (long)&message, call->word[2]}};
    return send_message(&copy);
}

long send_message_to_path(struct call* call) {
    const struct msghdr* message = (const void*)text_at(call, 1);
    if (!message || !message->msg_name) {
        return send_message(call);
    }
    call->word[3] = (long)message->msg_name;
    call->word[4] = message->msg_namelen;
    return reach(send_readdressed, call, &call->word[3], &call->word[4]);
}
