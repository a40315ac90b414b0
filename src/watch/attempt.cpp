#include "belljar/watch/attempt.hpp"

#include "belljar/sys/escape.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::watch {

std::string describe(const Attempt& attempt, const std::string& project) {
    return sys::printable(fmt::format(
        "{} {}  ({}{}{}{}{}{})", attempt.operation, sys::short_path(attempt.path, project),
        attempt.program, attempt.script.empty() ? "" : " ", attempt.script,
        attempt.ledger ? "; protected by " : "; read-only by ", attempt.rule,
        attempt.count == 1 ? "" : fmt::format("; {} times", attempt.count)));
}

} // namespace belljar::watch
