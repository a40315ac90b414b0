#pragma once

#include <string>

namespace belljar::host {

/// True from Linux 6.6.
bool tmpfs_takes_user_attributes();

/// Whether an ordinary user's overlay could keep its upper layer in this directory.
bool can_hold_layers(const std::string& directory);

} // namespace belljar::host
