#include "belljar/runners/runner.hpp"

#include "belljar/runners/gtest.hpp"
#include "belljar/runners/pytest.hpp"

namespace belljar::runners {

Runner recognise(const sandbox::Request& request) {
    const Runner python = pytest::recognise(request);
    return python != Runner::pytest && gtest::recognise(request) ? Runner::gtest : python;
}

bool is_test_command(const std::vector<std::string>& command, const host::Caller& caller) {
    const Runner runner = recognise({.caller = &caller, .command = command});
    return runner == Runner::pytest || runner == Runner::gtest;
}

} // namespace belljar::runners
