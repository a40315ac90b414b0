// For the condition `user`. In a user namespace, an id that is not mapped gives EINVAL, or on an
// overlay EOVERFLOW. setgroups gives EPERM, as does a chown that the supervisor carries out. A real
// root would have got through, which the launcher is told. A real ordinary user would have got
// EPERM, and so does this one.
#include "interpose.h"
#include "settings.h"

#include <errno.h>
#include <grp.h>
#include <unistd.h>

static int checked(int result, const char* function) {
    if (result != 0 && (errno == EINVAL || errno == EOVERFLOW || errno == EPERM)) {
        if (geteuid() == 0) {
            tell(NOTE_UNMAPPED, function);
        } else if (settings()->posing) {
            errno = EPERM;
        }
    }
    return result;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TAKES_IDS(name, parameters, arguments)                                                     \
    INTERPOSED int name parameters { return checked(NEXT(name) arguments, #name); }
// NOLINTEND(bugprone-macro-parentheses)

TAKES_IDS(chown, (const char* path, uid_t user, gid_t group), (path, user, group))
TAKES_IDS(lchown, (const char* path, uid_t user, gid_t group), (path, user, group))
TAKES_IDS(fchown, (int fd, uid_t user, gid_t group), (fd, user, group))
TAKES_IDS(fchownat, (int fd, const char* path, uid_t user, gid_t group, int flags),
          (fd, path, user, group, flags))
TAKES_IDS(setuid, (uid_t id), (id))
TAKES_IDS(setgid, (gid_t id), (id))
TAKES_IDS(seteuid, (uid_t id), (id))
TAKES_IDS(setegid, (gid_t id), (id))
TAKES_IDS(setreuid, (uid_t real, uid_t effective), (real, effective))
TAKES_IDS(setregid, (gid_t real, gid_t effective), (real, effective))
TAKES_IDS(setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved))
TAKES_IDS(setresgid, (gid_t real, gid_t effective, gid_t saved), (real, effective, saved))
TAKES_IDS(setgroups, (size_t count, const gid_t* groups), (count, groups))
TAKES_IDS(initgroups, (const char* user, gid_t group), (user, group))
