#pragma once

#include "belljar/runners/runner.hpp"
#include "belljar/sandbox/scratch.hpp"

namespace belljar::runners {

enum class Order {
    natural,
    reversed, ///< Not for GoogleTest.
    /// By Schedule::seed. Any two tests keep their order whichever others are selected.
    shuffled,
    as_selected, ///< That of Schedule::only. Not for GoogleTest.
};

/// Which of the command's tests run, and how.
struct Schedule {
    /// Names as Ran has them, in any number. Unset: all that the command selects.
    std::optional<std::vector<std::string>> only;
    Order order = Order::natural;
    std::uint64_t seed = 0;
    /// With 1, every test runs in one process, even if the command asks for xdist. With more, the
    /// tests are dealt in turn to that many processes that run at once in the one sandbox; pytest's
    /// start each round of tests together.
    unsigned workers = 1;
    /// Tests share TMPDIR and the state directory, as they do without belljar's pytest plugin.
    bool share_directories = true;
};

enum class Verdict { passed, failed, skipped };

struct Ran {
    std::string name; ///< pytest's node id, or GoogleTest's Suite.Test.
    /// A test that began and never ended has failed. An expected failure counts as skipped.
    Verdict verdict = Verdict::failed;
};

bool can_order(Runner runner, Order order);

/// Steers one run of pytest or GoogleTest, and tells afterwards what ran. It must outlive that run.
class Session {
public:
    /// Changes `request` to follow `schedule`. This works whether or not the policy turns the
    /// pytest plugin off. Fails for Runner::other, and for an order that the runner cannot give.
    static Result<Session> prepare(sandbox::Request& request, Runner runner,
                                   const Schedule& schedule);

    /// The tests in the order in which they began; empty if a wrapper started no pytest.
    /// `output` is the file that took the command's stdout, read from its start without moving its
    /// offset. Only GoogleTest needs it; with several workers it must have been open to append.
    std::vector<Ran> results(int output) const;
    std::vector<Ran> results(std::string_view output) const;

private:
    Session(Runner runner, sandbox::Scratch exchange)
        : runner_(runner), exchange_(std::move(exchange)) {}

    Runner runner_;
    sandbox::Scratch exchange_;
};

} // namespace belljar::runners
