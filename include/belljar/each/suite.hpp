#pragma once

#include "belljar/runners/session.hpp"

#include <memory>
#include <unordered_set>

namespace belljar::each {

using runners::Words;

/// What runs in one sandbox: a test, a file of tests, or a line of a list.
struct Job {
    std::string name;
    std::string group; ///< JUnit's class name.
    Words command;     ///< Empty for a disabled test.
    /// The listed tests that it is meant to run. They belong to the suite.
    std::vector<const runners::ListedTest*> tests;
    std::string file; ///< For JUnit XML, if it is known.
};

struct Suite {
    const runners::Runner* runner = nullptr; ///< Null for a list of commands.
    std::vector<Job> jobs;
    std::unique_ptr<runners::Discovery> discovery;
    std::unordered_set<std::string_view> result_ids; ///< Of every listed test.
    bool by_file = false;
};

/// The tests of a runner's command. Finding none is an error.
Result<Suite> discover(const sandbox::Request& request, bool by_file);

const std::string& result_id(const runners::ListedTest& test);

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
