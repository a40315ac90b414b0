// For the condition `user`. In a user namespace, an id that is not mapped gives EINVAL, and
// setgroups gives EPERM. A real root would have got through, which the launcher is told. A real
// ordinary user would have got EPERM, and so does this one.
#include "interpose.h"
#include "settings.h"

#include <errno.h>
#include <grp.h>
#include <unistd.h>

static int checked(int result, int refusal, const char* function) {
    if (result != 0 && errno == refusal) {
        if (geteuid() == 0) {
            tell(NOTE_UNMAPPED, function);
        } else if (settings()->posing) {
            errno = EPERM;
        }
    }
    return result;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TAKES_IDS(name, refusal, parameters, arguments)                                            \
    INTERPOSED int name parameters { return checked(NEXT(name) arguments, refusal, #name); }
// NOLINTEND(bugprone-macro-parentheses)

TAKES_IDS(chown, EINVAL, (const char* path, uid_t user, gid_t group), (path, user, group))
TAKES_IDS(lchown, EINVAL, (const char* path, uid_t user, gid_t group), (path, user, group))
TAKES_IDS(fchown, EINVAL, (int fd, uid_t user, gid_t group), (fd, user, group))
TAKES_IDS(fchownat, EINVAL, (int fd, const char* path, uid_t user, gid_t group, int flags),
          (fd, path, user, group, flags))
TAKES_IDS(setuid, EINVAL, (uid_t id), (id))
TAKES_IDS(setgid, EINVAL, (gid_t id), (id))
TAKES_IDS(seteuid, EINVAL, (uid_t id), (id))
TAKES_IDS(setegid, EINVAL, (gid_t id), (id))
TAKES_IDS(setreuid, EINVAL, (uid_t real, uid_t effective), (real, effective))
TAKES_IDS(setregid, EINVAL, (gid_t real, gid_t effective), (real, effective))
TAKES_IDS(setresuid, EINVAL, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved))
TAKES_IDS(setresgid, EINVAL, (gid_t real, gid_t effective, gid_t saved), (real, effective, saved))
TAKES_IDS(setgroups, EPERM, (size_t count, const gid_t* groups), (count, groups))
TAKES_IDS(initgroups, EPERM, (const char* user, gid_t group), (user, group))
