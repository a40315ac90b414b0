#pragma once

#include "belljar/runners/runner.hpp"
#include "belljar/runners/worktrees.hpp"

// Gets belljar's own code into a test runner. Verbs start with attach_hooks() of runner.hpp.
namespace belljar::runners {

bool is_pytest(const Command& command);
bool is_unittest(const Command& command);
bool is_gtest(const Command& command);
/// "node", "jest", "vitest", "mocha", or empty.
std::string_view javascript_runner(const Command& command);

/// Whether a command that is no runner itself, such as make or tox, may start pytest.
bool may_start_pytest(const sandbox::Request& request);

// These load the hooks whatever the policy says. Variables then tell them what to do.
void load_pytest_plugin(sandbox::Request& request);
void load_unittest_hooks(sandbox::Request& request);
void load_javascript_hooks(sandbox::Request& request);

/// In a command, has the hooks run just the tests of that file. See logging_runners.cpp.
inline constexpr std::string_view test_file_assignment = "BELLJAR_TEST_FILE=";

/// Finds out whether hooks that a run should have loaded were lost on the way, and whether they
/// saw the code of another worktree.
class HookCheck {
public:
    /// Call it after attach_hooks(). It must outlive the run.
    explicit HookCheck(sandbox::Request& request);

    /// Adds a warning for the first, and fails the run for the second.
    void conclude(sandbox::Outcome& run) const;

private:
    WorktreeCheck worktrees_;
    std::optional<sandbox::Scratch> exchange_;
    std::string_view variable_;
};

} // namespace belljar::runners
