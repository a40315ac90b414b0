#pragma once

#include <string>

namespace belljar::sys {

/// Eight random letters. With digits, /tmp/belljar-NAME could pass for /tmp/belljar-UID.
std::string random_name();

} // namespace belljar::sys
