#pragma once

#include <string>

namespace belljar::sys {

/// Eight random letters and digits.
std::string random_name();

} // namespace belljar::sys
