#include "belljar/watch/attempt.hpp"

#include "belljar/sys/escape.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::watch {

std::string describe(const Attempt& attempt, const std::string& project) {
    std::string reason = (attempt.ledger ? "protected by " : "read-only by ") + attempt.rule;
    if (attempt.cause == Cause::no_rule) {
        reason = "no rule allows it";
    } else if (attempt.cause == Cause::hard_link) {
        reason = "it has a hard link that no rule allows to be written";
    }
    const std::string target = attempt.host.empty()
                                   ? std::string(sys::short_path(attempt.path, project))
                                   : fmt::format("{} at {}", attempt.host, attempt.path);
    return sys::printable(
        fmt::format("{} {}  ({}{}{}; {}{})", attempt.operation, target, attempt.program,
                    attempt.script.empty() ? "" : " ", attempt.script, reason,
                    attempt.count == 1 ? "" : fmt::format("; {} times", attempt.count)));
}

} // namespace belljar::watch
