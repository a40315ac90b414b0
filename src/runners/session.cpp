#include "belljar/runners/session.hpp"

#include "belljar/sys/escape.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::runners {
namespace {

constexpr std::size_t output_shown = 6000;
/// The timeout is meant for one test, and listing loads or compiles them all.
constexpr int timeouts_to_list = 10;

/// Leaves the descriptor's offset alone.
std::string read_from_start(int fd) { return sys::read_file(sys::path_of(fd)).value_or(""); }

Result<> check_ending(const sandbox::Outcome& outcome, const Runner& runner) {
    switch (outcome.ending) {
    case sandbox::Ending::timed_out: return fail("it timed out");
    case sandbox::Ending::cancelled: return fail("interrupted");
    case sandbox::Ending::not_executed: return fail(outcome.exec_error);
    default: break;
    }
    if (outcome.status != 0 && outcome.status != runner.status_for_no_tests()) {
        return fail(fmt::format("it ended with status {}", outcome.status));
    }
    return {};
}

} // namespace

Result<Discovery> list_tests(const sandbox::Request& request, const Runner& runner) {
    auto exchange = sandbox::Scratch::create();
    if (!exchange) {
        return failure(exchange);
    }
    const sys::Fd nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
    const auto out = sys::memory_file("listing");
    const auto errors = sys::memory_file("listing errors");
    if (!nothing || !out || !errors) {
        return fail_errno("cannot make files for the list of tests");
    }
    sandbox::Request asking = request;
    asking.stdio = {nothing.get(), out->get(), errors->get()};
    asking.foreground = false;
    asking.test = "(collection)";
    if (auto& timeout = asking.policy.timeout.value) {
        *timeout *= timeouts_to_list;
    }
    auto run = runner.ask_for_listing(asking, exchange->path()).and_then([&] {
        return sandbox::run(asking);
    });
    if (!run) {
        return failure(run);
    }
    auto listing = check_ending(*run, runner).and_then([&] {
        return runner.read_listing(request, exchange->path(), *run, read_from_start(out->get()));
    });
    if (listing && !listing->tests.empty()) {
        return Discovery{std::move(*listing), std::move(*run), std::move(*exchange)};
    }
    const std::string output = read_from_start(out->get()) + read_from_start(errors->get());
    const std::string_view end = sys::trim(
        std::string_view(output).substr(output.size() - std::min(output.size(), output_shown)));
    const std::string command = sys::shell_join(request.command);
    return fail(fmt::format("{}{}{}",
                            listing ? fmt::format("found no tests in `{}`", command)
                                    : fmt::format("cannot list the tests of `{}`: {}", command,
                                                  listing.error().message),
                            end.empty() ? "" : "\n", end));
}

Result<Session> Session::prepare(sandbox::Request& request, const Runner& runner,
                                 const Schedule& schedule) {
    if (!schedule.is_selection && !runner.can_follow(schedule)) {
        return fail(fmt::format("belljar cannot have {} run {}", runner.name(),
                                schedule.only          ? "a list of tests"
                                : schedule.workers > 1 ? "its tests at the same time"
                                                       : "its tests in that order"));
    }
    auto exchange = sandbox::Scratch::create();
    if (!exchange) {
        return failure(exchange);
    }
    if (const auto steered = runner.steer(request, exchange->path(), schedule); !steered) {
        return failure(steered);
    }
    return Session(runner, std::move(*exchange));
}

std::vector<TestResult> Session::results(int output) const {
    return results(runner_->prints_results() ? read_from_start(output) : "");
}

std::vector<TestResult> Session::results(std::string_view output) const {
    return runner_->results(exchange_.path(), output);
}

} // namespace belljar::runners
