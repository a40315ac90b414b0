#include "belljar/host/overlays.hpp"

#include <linux/magic.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include <cstring>

namespace belljar::host {

bool tmpfs_takes_user_attributes() {
    utsname kernel{};
    return ::uname(&kernel) != 0 || ::strverscmp(kernel.release, "6.6") >= 0;
}

bool can_hold_layers(const std::string& directory) {
    struct statfs system {};
    return ::statfs(directory.c_str(), &system) == 0 && system.f_type != OVERLAYFS_SUPER_MAGIC &&
           system.f_type != NFS_SUPER_MAGIC &&
           ::setxattr(directory.c_str(), "user.belljar", "", 0, 0) == 0;
}

} // namespace belljar::host
