#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace belljar::watch {

/// A write that was blocked. Repeats of it are counted.
struct Attempt {
    std::string path;
    std::string operation; ///< "append", "create", "rename", ...
    bool ledger = false;   ///< False for a path that is merely read-only.
    std::string program;   ///< "python3"
    std::string script;    ///< "monitor.py", if the program is an interpreter that runs one.
    std::string rule;      ///< The origin of the rule that blocked it.
    std::optional<std::string> test;
    std::uint64_t count = 1;
};

/// One printable line: "append state/alerts.jsonl  (python3 monitor.py; protected by ...)".
std::string describe(const Attempt& attempt, const std::string& project);

/// What a verb can learn from the supervisor. Each is called on the thread that runs the sandbox.
struct Observers {
    /// A file or directory is about to be made, changed or removed, and no rule blocks that.
    /// `test` looks up the running test's name, which costs tens of microseconds.
    std::function<void(const std::string& path, std::string_view operation,
                       const std::function<std::optional<std::string>()>& test)>
        write;
    /// An IP socket is being bound to this port, which is not 0. Returns an errno, or 0 to allow
    /// it.
    std::function<int(std::uint16_t port)> bind;
};

} // namespace belljar::watch
