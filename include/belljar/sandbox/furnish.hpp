#pragma once

#include <string>

namespace belljar::sandbox {

/// Makes whichever of the directories above `path` are missing.
void make_parents(const std::string& path);

/// Copies all that is left of `from` to `to`. Returns -1, with errno set, if it cannot.
int copy_content(int from, int to);

} // namespace belljar::sandbox
