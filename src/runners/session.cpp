#include "belljar/runners/session.hpp"

#include "belljar/runners/gtest.hpp"
#include "belljar/runners/pytest.hpp"
#include "belljar/runners/support.hpp"

namespace belljar::runners {

bool can_order(Runner runner, Order order) {
    if (runner == Runner::gtest) {
        return order == Order::natural || order == Order::shuffled;
    }
    return runner != Runner::other;
}

Result<Session> Session::prepare(sandbox::Request& request, Runner runner,
                                 const Schedule& schedule) {
    if (!can_order(runner, schedule.order)) {
        return fail(runner == Runner::gtest
                        ? "GoogleTest runs its tests only as they are written, or shuffled"
                        : "the command is neither pytest nor a GoogleTest program");
    }
    auto exchange = sandbox::Scratch::create();
    if (!exchange) {
        return failure(exchange);
    }
    const auto steered = runner == Runner::gtest
                             ? gtest::steer(request, exchange->path(), schedule)
                             : pytest::steer(request, exchange->path(), &schedule);
    if (!steered) {
        return failure(steered);
    }
    return Session(runner, std::move(*exchange));
}

std::vector<Ran> Session::results(int output) const {
    return results(runner_ == Runner::gtest ? read_from_start(output) : "");
}

std::vector<Ran> Session::results(std::string_view output) const {
    return runner_ == Runner::gtest ? gtest::parse_results(output)
                                    : pytest::parse_results(pytest::read_log(exchange_.path()));
}

} // namespace belljar::runners
