#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace belljar::watch {

/// Why a write was kept from the real file.
enum class Cause {
    rule,        ///< A rule names the path.
    no_rule,     ///< None allows it.
    policy_file, ///< It is one of belljar's own.
    hard_link,   ///< The file has another name, which no rule allows to be written.
};

/// What belljar.known has to tell apart.
enum class Change { new_directory, other };

/// How well a write's test is known. After the first two, a sandbox for each test would tell more.
enum class Naming { none, group, exact };

/// A write or a connection that was refused or shadowed. Repeats of it are counted.
struct Attempt {
    std::string path;
    std::string operation; ///< "append", "create", "rename", ...
    bool ledger = false;   ///< It is an offence. False for a path that is merely read-only.
    std::string program;   ///< "python3"
    std::string script;    ///< "monitor.py", if the program is an interpreter that runs one.
    std::string rule;      ///< The origin of the row that decided it.
    std::optional<std::string> test;
    std::uint64_t count = 1;
    bool fails_run = false; ///< It is an offence that nothing excuses.
    bool known = false;     ///< belljar.known lists it.
    /// The entries of paths.write, or for an address of run.connect, that would allow it. None if
    /// a rule forbids it by name.
    std::vector<std::string> allow;
    /// Where the test is, relative to the project. Empty, and 0, unless a hook has said.
    std::string file;
    std::uint32_t line = 0;
    Naming naming = Naming::none;
    /// The names under which belljar.known may list the test. An update writes the first, and the
    /// last is the one that version 0.2 gave it.
    std::vector<std::string> known_as;

    Cause cause = Cause::rule;
    bool connection = false; ///< `path` is an address that the network does not list.
    bool shadowed = false;   ///< The call succeeded, and changed nothing real.
    std::string host;        ///< The name that the program looked up for the address, if any.
    Change change = Change::other;
    bool drawn = false; ///< It makes the path as mkstemp or mkdtemp would.
};

/// One printable line: "append state/alerts.jsonl  (python3 monitor.py; protected by ...)".
std::string describe(const Attempt& attempt, const std::string& project);

/// Who made a call. Looking that up costs tens of microseconds, so observers get it on demand.
struct Author {
    std::string program;
    std::optional<std::string> test;
};
using FindAuthor = std::function<Author()>;

/// What a verb can learn from the supervisor. Each is called on the thread that runs the sandbox.
struct Observers {
    /// A file or directory is about to be made, changed or removed, whatever the verdict.
    /// `test` looks up the running test's name, which costs tens of microseconds.
    std::function<void(const std::string& path, std::string_view operation,
                       const std::function<std::optional<std::string>()>& test)>
        write;
    /// An IP socket is being bound to this port, which is not 0. Returns an errno, or 0 to allow
    /// it.
    std::function<int(std::uint16_t port)> bind;
    /// A regular file that exists is being opened for reading. Setting this traps every open.
    std::function<void(const std::string& path, const FindAuthor& author)> read;
    /// An address outside the run is being tried, whatever the verdict. It is HOST:PORT,
    /// [HOST]:PORT, a socket's path or @NAME, as `run.connect` takes it.
    std::function<void(const std::string& address, const FindAuthor& author)> connect;
};

} // namespace belljar::watch
