#pragma once

#include <optional>
#include <string>
#include <vector>

namespace belljar::host {

/// What git prints for these arguments in the checkout whose top level is `top`. Nothing if it
/// fails.
std::optional<std::string> ask_git(const std::string& top, std::vector<std::string> words);

} // namespace belljar::host
