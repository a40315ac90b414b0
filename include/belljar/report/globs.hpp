#pragma once

#include "belljar/watch/attempt.hpp"

#include <map>

// From the paths that one run wrote to globs that will fit those of the next.
namespace belljar::report {

/// A glob for each of `paths`, which are spelled as in a policy. A name that really exists stands
/// for itself unless it holds a date. So does one that looks fixed, unless another's glob fits it.
/// `attempts` show how the files were made.
std::map<std::string, std::string> globs_for(const std::vector<std::string>& paths,
                                             const std::vector<watch::Attempt>& attempts,
                                             const std::string& project, const std::string& home);

/// The entry of a policy that matches just this path, which is spelled as in a policy.
std::string literal_entry(std::string_view path);

} // namespace belljar::report
