#include "belljar/diagnose/trials.hpp"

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
sys::Duration timeout_after(double seconds) {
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

Trials::Trials(TrialSetup setup, report::Report& report)
    : setup_(std::move(setup)), report_(report), progress_(setup_.quiet) {}

Result<> Trials::arm_cancellation() {
    budget_timer_.reset(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    cancellation_.reset(::epoll_create1(EPOLL_CLOEXEC));
    // A time of zero leaves the timer off.
    const sys::Duration budget = setup_.budget.value_or(0ms);
    const itimerspec expiry{.it_value = {budget / 1s, budget % 1s / 1ns}};
    const auto cancel_on = [this](int fd) {
        epoll_event readable{.events = EPOLLIN};
        return ::epoll_ctl(cancellation_.get(), EPOLL_CTL_ADD, fd, &readable) == 0;
    };
    if (::timerfd_settime(budget_timer_.get(), 0, &expiry, nullptr) != 0 ||
        !cancel_on(budget_timer_.get()) || !cancel_on(interrupts_.fd())) {
        return fail_errno("cannot keep time for the trials");
    }
    setup_.request.cancel_fd = cancellation_.get();
    return {};
}

Result<> Trials::start() {
    runners::attach_hooks(setup_.request);
    const auto gaps = sandbox::prepare(setup_.request, setup_.investigation);
    if (!gaps) {
        return failure(gaps);
    }
    report_.add(*gaps);
    for (const Note& gap : *gaps) {
        if (gap.is_printed(setup_.quiet)) {
            report::say(gap.text);
        }
    }
    return arm_cancellation();
}

std::optional<std::string> Trials::stop_reason() const {
    if (sys::Interrupts::pending() != 0) {
        return "it was interrupted";
    }
    if (never_started_ && count_.runs > 1) {
        return never_started_;
    }
    pollfd timer{.fd = budget_timer_.get(), .events = POLLIN};
    if (setup_.budget && ::poll(&timer, 1, 0) > 0) {
        return fmt::format("the budget of {} ran out", sys::format_duration(*setup_.budget));
    }
    return {};
}

Result<conditions::Captured> Trials::run(sandbox::Request request, std::string_view label,
                                         conditions::Output output,
                                         const conditions::Launch& launch) {
    if (const auto reason = stop_reason()) {
        return fail(*reason);
    }
    if (derived_timeout_) {
        request.policy.timeout.value = derived_timeout_;
    }
    progress_.begin(fmt::format("run {}, {}", count_.runs + 1, label));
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
void Trials::add_to_report(sandbox::Outcome outcome) {
    std::erase_if(outcome.blocked, [this](const watch::Attempt& write) {
        return !blocked_
                    .insert({write.path, write.operation, write.program, write.test.value_or("")})
                    .second;
    });
    report_.add(outcome);
}

void Trials::record(const sandbox::Outcome& outcome) {
    count_.add(!outcome.passed());
    if (report_.diagnosis) {
        report_.diagnosis->runs = count_.runs;
    }
    derived_timeout_hit_ |= derived_timeout_ && outcome.ending == Ending::timed_out;
    if (outcome.passed() && !derived_timeout_ && !setup_.request.policy.timeout.value) {
        derived_timeout_ = timeout_after(outcome.seconds);
    }
    if (outcome.ending == Ending::not_executed) {
        if (count_.runs == 1) {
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

std::string Trials::replay(const std::vector<std::string>& flags) const {
    std::vector<std::string> words{"belljar", "run"};
    words.insert(words.end(), setup_.replay_flags.begin(), setup_.replay_flags.end());
    if (derived_timeout_ && derived_timeout_hit_) {
        words.insert(words.end(), {"--timeout", sys::format_duration(*derived_timeout_)});
    }
    words.insert(words.end(), flags.begin(), flags.end());
    words.emplace_back("--");
    words.insert(words.end(), setup_.request.command.begin(), setup_.request.command.end());
    return sys::shell_join(words);
}

Result<> Trials::conclude(report::Conclusion conclusion, const std::vector<std::string>& lines) {
    if (never_started_) {
        return fail(*never_started_);
    }
    std::string text =
        report::describe_ledger_writes(report_.blocked, setup_.request.policy.project);
    for (const std::string& line : lines) {
        text += sys::printable(line) + '\n';
    }
    report::print(text);

    report_.exit_code = static_cast<int>(conclusion);
    report_.outcome =
        conclusion == report::Conclusion::none ? sandbox::Status::passed : sandbox::Status::failed;
    if (report_.diagnosis) {
        report_.diagnosis->conclusion = conclusion;
    }
    return {};
}

} // namespace belljar::diagnose
