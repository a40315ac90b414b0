#pragma once

#include "belljar/sys/result.hpp"

#include <linux/capability.h>

#include <array>

namespace belljar::host {

using Capabilities = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

/// Those of this process.
Capabilities capabilities();
bool has_capability(int capability);

/// Whether Linux is at least of this version, such as "6.6".
bool has_kernel(const char* version);

/// The error says why there is no Landlock.
Result<int> landlock_abi();

} // namespace belljar::host
