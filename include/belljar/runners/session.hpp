#pragma once

#include "belljar/runners/runner.hpp"
#include "belljar/sandbox/scratch.hpp"

// Runs of a runner that belljar steers: one that lists the tests, and one that runs some.
namespace belljar::runners {

struct Discovery {
    Listing listing;
    sandbox::Outcome outcome; ///< Of the sandbox that listed the tests.
    /// Holds what listing compiled. A sandbox that runs a Selection::shortcut must share it.
    sandbox::Scratch exchange;
};

/// Asks the runner, in a sandbox, which tests the command selects. The command's output is kept
/// from the user unless that fails or finds none; then the error holds the end of it.
Result<Discovery> list_tests(const sandbox::Request& request, const Runner& runner);

/// Steers one run, and tells afterwards what ran. It must outlive that run.
class Session {
public:
    /// Changes `request` to follow `schedule`, whether or not the policy turns the hooks off.
    static Result<Session> prepare(sandbox::Request& request, const Runner& runner,
                                   const Schedule& schedule);

    /// `output` is the file that took the command's stdout, read from its start without moving its
    /// offset. With several workers it must have been open to append.
    std::vector<TestResult> results(int output) const;
    std::vector<TestResult> results(std::string_view output) const;

private:
    Session(const Runner& runner, sandbox::Scratch exchange)
        : runner_(&runner), exchange_(std::move(exchange)) {}

    const Runner* runner_;
    sandbox::Scratch exchange_;
};

} // namespace belljar::runners
