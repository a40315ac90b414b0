#pragma once

#include "belljar/runners/runner.hpp"

namespace belljar::runners {

struct Listed {
    std::string name; ///< As Ran has it.
    /// What a reader would call its file: pytest's module, or GoogleTest's suite.
    std::string group;
    /// The path by which pytest finds that module from the working directory.
    std::string path;
    bool disabled = false; ///< GoogleTest lists it and does not run it.
};

struct Listing {
    std::vector<Listed> tests; ///< In their natural order. May be empty.
    /// The command, less the words that chose the tests. Empty if a wrapper supplies those.
    std::vector<std::string> stem;
    /// The stem and a group's name select just the listed tests of that group.
    bool whole_groups = true;
    Runner runner = Runner::other;
    sandbox::Outcome outcome; ///< Of the sandbox that listed them.
};

/// Asks the runner, in a sandbox, which tests the command selects. The command's output is kept
/// from the user unless listing fails; then the error holds the end of it.
Result<Listing> list_tests(const sandbox::Request& request, Runner runner);

/// The command that runs this one test.
std::vector<std::string> test_command(const Listing& listing, const Listed& test);

/// The command that runs `tests`, which are all that one group has to run.
std::vector<std::string> group_command(const Listing& listing,
                                       const std::vector<const Listed*>& tests);

} // namespace belljar::runners
