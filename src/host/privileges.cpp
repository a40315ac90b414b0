#include "belljar/host/privileges.hpp"

#include <linux/landlock.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace belljar::host {

Capabilities capabilities() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    Capabilities sets{};
    ::syscall(SYS_capget, &header, sets.data());
    return sets;
}

bool has_capability(int capability) {
    return (capabilities().at(CAP_TO_INDEX(capability)).effective & CAP_TO_MASK(capability)) != 0;
}

int landlock_abi() {
    const long version =
        ::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
    return static_cast<int>(std::max(version, 0L));
}

} // namespace belljar::host
