#pragma once

#include "belljar/sys/processes.hpp"

#include <span>

namespace belljar::watch {

/// Who is to blame for a write: a test, set-up that tests share, or a group of tests.
struct Test {
    std::string name; ///< The same however and wherever its runner was started.
    std::string file; ///< Relative to the project; for a Go package, its directory. May be empty.
    std::uint32_t line = 0;
    bool is_group = false; ///< One of several tests wrote, and a sandbox for each would tell which.
    std::string former;    ///< What belljar 0.2 called it. Empty if that named nothing.
    /// For a test that could be named only because it runs alone: its name in a run of them all.
    std::string group;
    bool yields = false; ///< It is a process's, and only for the threads that name no test.

    /// The names under which belljar.known may list it, the one to write first.
    std::vector<std::string> known_as() const {
        return {group.empty() ? name : group, name, former};
    }
};

/// What a "test" or "setup" message of protocol.hpp holds: a name, and then, each after a byte
/// 0x1f, as many as the hook knows of the file, the line, flags, the former name and the group.
struct Announcement {
    Test test;                ///< The flag g makes it a group, and y makes it yield.
    bool for_process = false; ///< The flag p: a thread speaks for its whole process.

    static Announcement parse(std::string_view message);
};

/// The thread of `parent` that started `child`, or else its main thread.
pid_t starter_of(const sys::Process& child, pid_t parent);

/// For the runners that take no hook: go test, cargo test, cargo-nextest and bats. If the last
/// process of `lineage` is one of theirs, returns the test that the others belong to.
std::optional<Test> read_test(std::span<const sys::Process> lineage, const std::string& project);

} // namespace belljar::watch
