#include "belljar/each/execute.hpp"

#include "belljar/each/capture.hpp"
#include "belljar/runners/worktrees.hpp"
#include "belljar/sys/text.hpp"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <mutex>

namespace belljar::each {
namespace {

constexpr std::size_t output_kept = 2 << 20;

struct Attempted {
    Finished finished;
    std::optional<sandbox::Outcome> outcome;
};

Finished judge(const sandbox::Outcome& outcome, const policy::Policy& policy) {
    using sandbox::Ending;
    const auto ended = [&](TestStatus status, std::string reason) {
        return Finished{status, outcome.seconds, std::move(reason)};
    };
    if (outcome.result() == sandbox::Status::ledger_write) {
        return ended(TestStatus::ledger_write, "it tried to write a ledger");
    }
    switch (outcome.ending) {
    case Ending::cancelled: return ended(TestStatus::cancelled, "interrupted");
    case Ending::not_executed: return ended(TestStatus::error, outcome.exec_error);
    case Ending::timed_out:
        return ended(TestStatus::timeout,
                     "timed out after " +
                         sys::format_duration(policy.timeout.value.value_or(sys::Duration{})));
    case Ending::signalled:
        return ended(
            TestStatus::failed,
            fmt::format("killed by signal {}", outcome.status - sandbox::exit_status::signal_base));
    case Ending::exited: break;
    }
    if (outcome.result() == sandbox::Status::error) {
        return ended(TestStatus::error, "its writes could not all be watched");
    }
    return outcome.status == 0
               ? ended(TestStatus::passed, "")
               : ended(TestStatus::failed, fmt::format("exit status {}", outcome.status));
}

/// Status 0 is also what a skipped test gives, and one that calls exit(0) halfway, and a selection
/// that matches nothing. So a job passes only if its runner shows that just its tests ran to the
/// end.
void look_closer(Finished& finished, const Suite& suite, const Job& job,
                 const std::vector<runners::TestResult>& results) {
    std::unordered_set<std::string_view> meant;
    for (const runners::ListedTest* test : job.tests) {
        meant.insert(result_id(*test));
    }
    const bool is_logged = !suite.runner->prints_results();
    std::unordered_set<std::string_view> named;
    std::map<runners::TestEnd, std::size_t> ends;
    std::size_t counted = 0;
    bool others = false;
    for (const auto& [id, end] : results) {
        if (!id.empty() && !meant.contains(id) && suite.result_ids.contains(id)) {
            others = others || (!suite.runner->adds_tests() && end != runners::TestEnd::skipped);
        } else if (id.empty() || meant.contains(id) || is_logged) {
            // Other names in the output are those of a runner that a test started.
            ++ends[end];
            counted += id.empty() ? 1 : 0;
            named.insert(id);
        }
    }
    const bool passed = finished.status == TestStatus::passed;
    const auto conclude = [&](TestStatus status, const char* reason) {
        finished.status = status;
        finished.reason = reason;
    };
    const bool all_ran = counted > 0 ? counted >= job.tests.size() : named.size() >= meant.size();
    if (passed && ends.contains(runners::TestEnd::failed)) {
        conclude(TestStatus::failed, "exit status 0, but a test failed or never ended");
    } else if (passed && !all_ran) {
        conclude(TestStatus::failed, "exit status 0, but the runner did not show that it ran");
    } else if (passed && (others || (counted > job.tests.size() && !suite.runner->adds_tests()))) {
        conclude(TestStatus::failed, "the runner cannot single it out, and ran other tests too");
    } else if (all_ran && ends.size() == 1 && ends.contains(runners::TestEnd::skipped)) {
        conclude(TestStatus::skipped, "skipped by the test");
    }
}

Result<runners::Session> observe(sandbox::Request& request, const Suite& suite, const Job& job) {
    const runners::Listing& listing = suite.discovery->listing;
    if (job.tests.front()->program) {
        const runners::Command command(request.command, *request.caller);
        request.command = suite.runner->select(command, listing, job.tests, suite.by_file).shortcut;
        request.options.exchange.push_back(suite.discovery->exchange.path());
    } else {
        request.command = job.command;
    }
    runners::attach_hooks(request);
    return runners::Session::prepare(request, *suite.runner, {.is_selection = true});
}

Result<Attempted> attempt(sandbox::Request request, const Suite& suite, const Job& job) {
    if (job.command.empty()) {
        return Attempted{{TestStatus::skipped, 0, "disabled"}};
    }
    std::optional<runners::Session> session;
    if (suite.runner != nullptr) {
        auto prepared = observe(request, suite, job);
        if (!prepared) {
            return failure(prepared);
        }
        session.emplace(std::move(*prepared));
    } else {
        request.command = job.command;
        runners::attach_hooks(request);
    }
    const runners::WorktreeCheck worktrees(request);
    const auto capture =
        Capture::start(output_kept, session ? suite.runner->result_lines() : nullptr);
    if (!capture) {
        return failure(capture);
    }
    request.test = job.name;
    request.stdio[1] = request.stdio[2] = (*capture)->fd();

    auto outcome = sandbox::run(request);
    if (!outcome) {
        return failure(outcome);
    }
    const Excerpt& output = (*capture)->finish();
    Finished finished = judge(*outcome, request.policy);
    if (session && (finished.status == TestStatus::passed ||
                    (finished.status == TestStatus::failed &&
                     outcome->status == suite.runner->status_for_no_tests()))) {
        look_closer(finished, suite, job, session->results((*capture)->chosen_lines()));
    }
    const auto foreign = worktrees.complaint();
    if (foreign && !is_failure(finished.status)) {
        finished = {TestStatus::error, finished.seconds, "it ran another worktree's code"};
    }
    if (foreign) {
        outcome->notes.push_back({Severity::warning, *foreign});
    }
    if (is_failure(finished.status)) {
        finished.output = output.text();
    }
    return Attempted{std::move(finished), std::move(*outcome)};
}

class Pool {
public:
    Pool(sandbox::Request model, const Suite& suite, const OnFinished& on_finished)
        : model_(std::move(model)), suite_(suite), on_finished_(on_finished) {
        model_.foreground = false;
        model_.stdio[0] = no_input_.get();
        execution_.results.resize(suite.jobs.size());
    }

    void work() {
        while (const auto index = take_job()) {
            try {
                record(*index, attempt(model_, suite_, suite_.jobs[*index]));
            } catch (const std::bad_alloc&) {
                record(*index, fail("out of memory"));
            }
        }
    }

    Execution finish() { return std::move(execution_); }

private:
    std::optional<std::size_t> take_job() {
        pollfd cancel{model_.cancel_fd, POLLIN, 0};
        const std::scoped_lock lock(mutex_);
        if (next_ == suite_.jobs.size() || execution_.error || ::poll(&cancel, 1, 0) > 0) {
            return std::nullopt;
        }
        return next_++;
    }

    void record(std::size_t index, Result<Attempted> attempted) {
        const std::scoped_lock lock(mutex_);
        if (!attempted) {
            execution_.error = attempted.error();
            execution_.results[index] = {TestStatus::error, 0, attempted.error().message};
            return;
        }
        auto& [finished, outcome] = *attempted;
        on_finished_(suite_.jobs[index], finished, outcome ? &*outcome : nullptr);
        execution_.results[index] = std::move(finished);
    }

    sys::Fd no_input_{::open("/dev/null", O_RDONLY | O_CLOEXEC)};
    sandbox::Request model_;
    const Suite& suite_;
    const OnFinished& on_finished_;
    std::mutex mutex_;
    std::size_t next_ = 0;
    Execution execution_;
};

} // namespace

Execution execute(const sandbox::Request& model, const Suite& suite, unsigned workers,
                  const OnFinished& on_finished) {
    Pool pool(model, suite, on_finished);
    std::vector<std::jthread> others;
    try {
        while (others.size() + 1 < std::min<std::size_t>(workers, suite.jobs.size())) {
            others.emplace_back([&pool] { pool.work(); });
        }
    } catch (const std::system_error&) {
        // The host allows no more threads; those that started do all the jobs.
    }
    pool.work();
    others.clear();
    return pool.finish();
}

} // namespace belljar::each
