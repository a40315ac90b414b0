#include "belljar/each/execute.hpp"

#include "belljar/each/capture.hpp"
#include "belljar/runners/session.hpp"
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
    const auto ended = [&](Verdict verdict, std::string reason) {
        return Finished{verdict, outcome.seconds, std::move(reason)};
    };
    if (outcome.result() == sandbox::Status::ledger_write) {
        return ended(Verdict::ledger_write, "it tried to write a ledger");
    }
    switch (outcome.ending) {
    case Ending::cancelled: return ended(Verdict::cancelled, "interrupted");
    case Ending::not_executed: return ended(Verdict::error, outcome.exec_error);
    case Ending::timed_out:
        return ended(Verdict::timeout,
                     "timed out after " +
                         sys::format_duration(policy.timeout.value.value_or(sys::Duration{})));
    case Ending::signalled:
        return ended(
            Verdict::failed,
            fmt::format("killed by signal {}", outcome.status - sandbox::exit_status::signal_base));
    case Ending::exited: break;
    }
    return outcome.status == 0
               ? ended(Verdict::passed, "")
               : ended(Verdict::failed, fmt::format("exit status {}", outcome.status));
}

/// Status 0 is also what a skipped test gives, and one that calls exit(0) halfway.
void look_closer(Finished& passed, const Job& job, std::vector<runners::Ran> ran) {
    std::erase_if(ran, [&](const runners::Ran& test) { return !test.name.starts_with(job.name); });
    const auto with = [&](runners::Verdict verdict) {
        return std::ranges::count(ran, verdict, &runners::Ran::verdict);
    };
    if (with(runners::Verdict::failed) > 0) {
        passed.verdict = Verdict::failed;
        passed.reason = "exit status 0, but a test failed or never ended";
    } else if (!ran.empty() && with(runners::Verdict::passed) == 0) {
        passed.verdict = Verdict::skipped;
        passed.reason = "skipped by the test";
    }
}

Result<Attempted> attempt(sandbox::Request request, runners::Runner runner, const Job& job) {
    if (job.command.empty()) {
        return Attempted{{Verdict::skipped, 0, "disabled"}};
    }
    const auto capture = Capture::start(output_kept);
    if (!capture) {
        return failure(capture);
    }
    request.command = job.command;
    request.test = job.name;
    request.stdio[1] = request.stdio[2] = (*capture)->fd();
    runners::attach_pytest_plugin(request);
    std::optional<runners::Session> session;
    if (runner != runners::Runner::other) {
        auto prepared = runners::Session::prepare(request, runner, {.share_directories = false});
        if (!prepared) {
            return failure(prepared);
        }
        session.emplace(std::move(*prepared));
    }

    auto outcome = sandbox::run(request);
    if (!outcome) {
        return failure(outcome);
    }
    const Excerpt& output = (*capture)->finish();
    Finished finished = judge(*outcome, request.policy);
    if (session && finished.verdict == Verdict::passed && output.whole()) {
        look_closer(finished, job, session->results(output.text()));
    }
    if (is_failure(finished.verdict)) {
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
            record(*index, attempt(model_, suite_.runner, suite_.jobs[*index]));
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
            execution_.results[index] = {Verdict::error, 0, attempted.error().message};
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
