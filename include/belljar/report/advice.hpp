#pragma once

#include "belljar/watch/attempt.hpp"

namespace belljar::report {

/// Whether `write` may be offered for the path. A file that exists holds data, and so will a log or
/// a database that this checkout does not have yet.
bool may_be_output(const watch::Attempt& attempt);

/// What to do about these offences: indented lines, escaped for a terminal. Its reader may paste
/// the first thing that it offers, so nothing in it opens a file that holds data.
std::string advice(const std::vector<watch::Attempt>& offences, const std::string& project);

} // namespace belljar::report
