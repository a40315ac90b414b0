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
    return sys::printable(fmt::format(
        "{} {}  ({}{}{}; {}{})", attempt.operation, sys::short_path(attempt.path, project),
        attempt.program, attempt.script.empty() ? "" : " ", attempt.script, reason,
        attempt.count == 1 ? "" : fmt::format("; {} times", attempt.count)));
}

std::string allowing_line(std::string_view key, const std::vector<std::string>& entries) {
    std::vector<std::string> quoted;
    for (std::string_view entry : entries) {
        std::string text;
        while (!entry.empty()) {
            const std::size_t length = sys::utf8_length(entry);
            const std::string_view next = entry.substr(0, std::max<std::size_t>(length, 1));
            // TOML cannot spell a stray byte, and a terminal must not get a control character.
            text += next == "\"" || next == "\\"   ? fmt::format("\\{}", next)
                    : sys::printable(next) == next ? std::string(next)
                                                   : std::string(next.size(), '?');
            entry.remove_prefix(next.size());
        }
        quoted.push_back('"' + text + '"');
    }
    return fmt::format("{} = [{}]", key, sys::join(quoted, ", "));
}

} // namespace belljar::watch
