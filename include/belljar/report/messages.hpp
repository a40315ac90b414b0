#pragma once

#include "belljar/sandbox/outcome.hpp"

namespace belljar::report {

/// Writes "belljar: MESSAGE" to stderr, escaped for a terminal. Further lines are indented.
void say(std::string_view message);

/// Writes text to stdout as it is; the caller has escaped what came from users.
void print(std::string_view text);

/// The paragraph on blocked ledger writes, escaped and ending in a newline; empty if there are
/// none. Paths in `project` are shown relative to it.
std::string describe_ledger_writes(const std::vector<watch::Attempt>& blocked,
                                   const std::string& project);

/// Lists on stderr the writes that the empty HOME and /tmp swallowed, unless they are offences.
void say_discarded(const std::vector<watch::Attempt>& discarded, const policy::Policy& policy);

/// Says on stderr all that one sandbox's outcome calls for: notices, blocked writes, a timeout,
/// and unless `quiet`, hints.
void say_outcome(const sandbox::Outcome& outcome, const policy::Policy& policy, bool quiet);

/// Lines of aligned columns, each cell escaped and each line starting with `indent`.
std::string table(const std::vector<std::vector<std::string>>& rows, std::string_view indent);

} // namespace belljar::report
