#include "belljar/runners/runner.hpp"

#include "belljar/runners/gtest.hpp"
#include "belljar/runners/pytest.hpp"

namespace belljar::runners {

Runner recognise(const sandbox::Request& request) {
    const Runner python = pytest::recognise(request);
    return python != Runner::pytest && gtest::recognise(request) ? Runner::gtest : python;
}

} // namespace belljar::runners
