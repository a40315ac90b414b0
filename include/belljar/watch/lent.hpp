#pragma once

// Under Landlock, a new name in the host's /tmp is real until the run ends. The run keeps a list of
// those names on disk, so that another process can remove them if belljar is killed.

#include "belljar/plan/environment.hpp"

namespace belljar::watch {

/// Call it after a change to such a name, with the inode number that it had, if any. Returns
/// whether the name exists.
bool list_lent_name(const plan::PrivateDirectories& directories, const std::string& path,
                    ino_t old_inode);

/// Removes the listed names, but none whose place another file has taken.
void remove_lent_names(const plan::PrivateDirectories& directories);

} // namespace belljar::watch
