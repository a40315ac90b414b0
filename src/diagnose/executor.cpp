#include "belljar/diagnose/executor.hpp"

#include "belljar/report/messages.hpp"
#include "belljar/runners/runner.hpp"
#include "belljar/sys/escape.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

namespace belljar::diagnose {
namespace {

using namespace std::chrono_literals;
using sandbox::Ending;

/// How long a command may take that once passed in `seconds`. Stalls alone can make it 21 times
/// as slow.
sys::Duration patience_for(double seconds) {
    return 2min + std::chrono::seconds(static_cast<std::int64_t>(50 * seconds));
}

std::string result_of(const sandbox::Outcome& outcome) {
    if (outcome.passed()) {
        return "passed";
    }
    if (outcome.result() == sandbox::Status::ledger_write) {
        return "tried to write a ledger";
    }
    return outcome.ending == Ending::timed_out
               ? "timed out"
               : fmt::format("failed with status {}", outcome.status);
}

} // namespace

Executor::Executor(Job job, report::Report& report)
    : job_(std::move(job)), report_(report), progress_(job_.quiet) {}

Result<> Executor::arm_cancellation() {
    budget_timer_.reset(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    cancellation_.reset(::epoll_create1(EPOLL_CLOEXEC));
    // A time of zero leaves the timer off.
    const sys::Duration budget = job_.budget.value_or(0ms);
    const itimerspec expiry{.it_value = {budget / 1s, budget % 1s / 1ns}};
    const auto cancel_on = [this](int fd) {
        epoll_event readable{.events = EPOLLIN};
        return ::epoll_ctl(cancellation_.get(), EPOLL_CTL_ADD, fd, &readable) == 0;
    };
    if (::timerfd_settime(budget_timer_.get(), 0, &expiry, nullptr) != 0 ||
        !cancel_on(budget_timer_.get()) || !cancel_on(interrupts_.fd())) {
        return fail_errno("cannot keep time for the trials");
    }
    job_.request.cancel_fd = cancellation_.get();
    return {};
}

Result<> Executor::start() {
    runners::attach_pytest_plugin(job_.request);
    const auto gaps = sandbox::prepare(job_.request, job_.investigation);
    if (!gaps) {
        return failure(gaps);
    }
    report_.add(*gaps);
    for (const Note& gap : *gaps) {
        report::say(gap.text);
    }
    return arm_cancellation();
}

std::optional<std::string> Executor::stop_reason() const {
    if (sys::Interrupts::pending() != 0) {
        return "it was interrupted";
    }
    if (never_started_ && tally_.runs > 1) {
        return never_started_;
    }
    pollfd timer{.fd = budget_timer_.get(), .events = POLLIN};
    if (job_.budget && ::poll(&timer, 1, 0) > 0) {
        return fmt::format("the budget of {} ran out", sys::format_duration(*job_.budget));
    }
    return {};
}

Result<conditions::Captured> Executor::run(sandbox::Request request, std::string_view label,
                                           conditions::Output output,
                                           const conditions::Launch& launch) {
    if (const auto reason = stop_reason()) {
        return fail(*reason);
    }
    if (patience_) {
        request.policy.timeout.value = patience_;
    }
    progress_.begin(fmt::format("run {}, {}", tally_.runs + 1, label));
    auto trial = conditions::capture(std::move(request), output, launch);
    if (!trial) {
        progress_.end("did not start");
        return trial;
    }
    add_to_report(trial->outcome);
    if (trial->outcome.ending == Ending::cancelled) {
        progress_.end("stopped");
        return fail("a trial was stopped");
    }
    progress_.end(result_of(trial->outcome));
    record(trial->outcome);
    return trial;
}

/// Trials repeat each other, so a blocked write is listed only for the first that tried it.
void Executor::add_to_report(sandbox::Outcome outcome) {
    std::erase_if(outcome.blocked, [this](const watch::Attempt& write) {
        return !blocked_
                    .insert({write.path, write.operation, write.program, write.test.value_or("")})
                    .second;
    });
    report_.add(outcome);
}

void Executor::record(const sandbox::Outcome& outcome) {
    tally_.add(!outcome.passed());
    if (report_.diagnosis) {
        report_.diagnosis->runs = tally_.runs;
    }
    patience_ran_out_ |= patience_ && outcome.ending == Ending::timed_out;
    if (outcome.passed() && !patience_ && !job_.request.policy.timeout.value) {
        patience_ = patience_for(outcome.seconds);
    }
    if (outcome.ending == Ending::not_executed) {
        if (tally_.runs == 1) {
            never_started_ = outcome.exec_error;
        }
        return;
    }
    never_started_.reset();
    for (const Note& note : outcome.notes) {
        if (note.is_printed(true) && notices_.insert(note.text).second) {
            report::say(note.text);
        }
    }
}

std::string Executor::replay(const std::vector<std::string>& flags) const {
    std::vector<std::string> words{"belljar", "run"};
    words.insert(words.end(), job_.replay_flags.begin(), job_.replay_flags.end());
    if (patience_ && patience_ran_out_) {
        words.insert(words.end(), {"--timeout", sys::format_duration(*patience_)});
    }
    words.insert(words.end(), flags.begin(), flags.end());
    words.emplace_back("--");
    words.insert(words.end(), job_.request.command.begin(), job_.request.command.end());
    return sys::shell_join(words);
}

Result<> Executor::conclude(Verdict verdict, const std::vector<std::string>& lines) {
    if (never_started_) {
        return fail(*never_started_);
    }
    std::string text = report::describe_ledger_writes(report_.blocked, job_.request.policy.project);
    for (const std::string& line : lines) {
        text += sys::printable(line) + '\n';
    }
    report::print(text);

    static constexpr std::array names{"none", "found", "inconclusive"};
    report_.exit_code = static_cast<int>(verdict);
    report_.outcome = verdict == Verdict::none ? sandbox::Status::passed : sandbox::Status::failed;
    if (report_.diagnosis) {
        report_.diagnosis->verdict = names[report_.exit_code];
    }
    return {};
}

} // namespace belljar::diagnose
