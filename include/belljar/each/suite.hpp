#pragma once

#include "belljar/runners/runner.hpp"

namespace belljar::each {

/// What runs in one sandbox: a test, a file of tests, or a line of a list.
struct Job {
    std::string name;
    std::string group;                ///< JUnit's class name.
    std::vector<std::string> command; ///< Empty for a disabled test.
};

struct Suite {
    runners::Runner runner = runners::Runner::other;
    std::vector<Job> jobs;
    /// Flags of `belljar run` that a job needs besides those that the user gave.
    std::vector<std::string> flags;
    std::optional<sandbox::Outcome> listing; ///< Of the sandbox that listed the tests.
};

/// The tests of a pytest or GoogleTest command. Finding none is an error.
/// Changes `request` so that a job's command runs all that it names.
Result<Suite> discover(sandbox::Request& request, bool by_file);

/// One job for each command in a file, or in stdin for "-". Finding none is an error.
Result<Suite> read_commands(const std::string& path);
Result<std::vector<Job>> parse_commands(std::string_view text);

struct Shard {
    std::uint64_t index = 1; ///< From 1.
    std::uint64_t count = 1;

    /// "K/N".
    static Result<Shard> parse(std::string_view text);

    /// Depends on the name alone, and is the same on every machine and in every version.
    bool holds(std::string_view name) const;
};

} // namespace belljar::each
