#pragma once

#include "belljar/sandbox/run.hpp"

namespace belljar::runners {

enum class Runner {
    other,
    pytest,
    /// A command of a Python project that may start pytest: a make target, a script, tox. It is
    /// steered like pytest, and only a run tells whether pytest was there.
    pytest_wrapper,
    gtest,
};

/// Judges by the command's words, its program file and the policy's presets. Runs nothing.
Runner recognise(const sandbox::Request& request);

/// Whether the command is a test runner.
bool is_test_command(const std::vector<std::string>& command, const host::Caller& caller);

/// Has any pytest that the command starts load belljar's plugin, unless the policy turns it off or
/// the command has nothing to do with Python. Doing it twice is harmless. It may reword the
/// command, so messages should quote the one from before.
void attach_pytest_plugin(sandbox::Request& request);

} // namespace belljar::runners
