#pragma once

#include <string>
#include <vector>

namespace belljar::cli {

/// The answer to `belljar --complete WORDS...`, for the scripts in packaging/completions.
/// `typed` is the last word, as far as it has been typed. The first line of the answer is one of:
///
///     words      candidates follow, one a line, some with a tab and a description
///     files      the shell completes a path
///     command N  the shell completes a command, of which N words precede the one being typed
std::string complete(const std::vector<std::string>& finished, std::string_view typed);

} // namespace belljar::cli
