// Corrects what the kernel says of a directory.
//
// The supervisor knows when the shadow last changed a real directory's entries, so such a directory
// is looked at again, with no mark. And a directory in the shadow gets a real one's numbers.
#include "call.h"
#include "paths.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

static void identify_stat(struct stat* status) {
    struct belljar_identity identity = identify(status->st_dev, status->st_ino);
    status->st_dev = identity.device;
    status->st_ino = identity.inode;
}

long look_at_stat(struct call* call) {
    struct stat* status = (void*)text_at(call, call->path + 1);
    long result = look(call);
    if ((int)result || !S_ISDIR(status->st_mode)) {
        return result;
    }
    result = may_have_changed(status->st_ino) ? repeat(call) : result;
    identify_stat(status);
    return result;
}

long look_at_descriptor(struct call* call) {
    struct stat* status = (void*)text_at(call, call->directory + 1);
    long result = make(call);
    if (!(int)result && S_ISDIR(status->st_mode)) {
        identify_stat(status);
    }
    return result;
}

long look_at_statx(struct call* call) {
    struct statx* status = (void*)text_at(call, 4);
    long result = look(call);
    if ((int)result || !S_ISDIR(status->stx_mode)) {
        return result;
    }
    result = may_have_changed(status->stx_ino) ? repeat(call) : result;
    struct belljar_identity identity =
        identify(makedev(status->stx_dev_major, status->stx_dev_minor), status->stx_ino);
    status->stx_dev_major = major(identity.device);
    status->stx_dev_minor = minor(identity.device);
    status->stx_ino = identity.inode;
    return result;
}
