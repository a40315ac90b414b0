#include "belljar/diagnose/trials.hpp"

#include "belljar/report/messages.hpp"
#include "belljar/report/rerun.hpp"
#include "belljar/runners/session.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/files.hpp"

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

std::string result_of(const sandbox::Outcome& outcome, bool offended) {
    if (outcome.passed()) {
        return offended ? "passed, but for what was blocked" : "passed";
    }
    return outcome.ending == Ending::timed_out
               ? "timed out"
               : fmt::format("failed with status {}", outcome.status);
}

/// Tells of a trial on stderr. A terminal shows it until it has a result; elsewhere it gets a line
/// then.
void show_progress(const std::string& trial, const std::optional<std::string>& result) {
    if (::isatty(STDERR_FILENO) != 0) {
        // With wrapping off, a long line is cut at the margin and can still be erased.
        const std::string line = result ? "" : "belljar: " + sys::printable(trial);
        (void)sys::write_all(STDERR_FILENO, "\r\033[K\033[?7l" + line + "\033[?7h");
    } else if (result && !result->empty()) {
        report::say(fmt::format("{}: {}", sys::printable(trial), *result));
    }
}

/// pytest can tell each test's result with no change to the run, which saves a trial.
Result<runners::Session> observe_tests(sandbox::Request& request) {
    const runners::Runner* runner = runners::recognise(request);
    if (!request.policy.runner_hooks.value || !request.policy.pytest_plugin.value ||
        runner == nullptr || runner->name() != "pytest") {
        return fail("the command is not pytest with its plugin");
    }
    return runners::Session::prepare(request, *runner, {.workers = 0, .is_selection = true});
}

} // namespace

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
    // Hooks would fail a test for an offence, and only the evidence can tell if that one matters.
    setup_.request.policy.on_ledger_write.value = policy::OnLedgerWrite::warn;
    runners::attach_hooks(setup_.request);
    return sandbox::prepare(setup_.request, setup_.investigation).and_then([this] {
        return arm_cancellation();
    });
}

std::optional<std::string> Trials::stop_reason() const {
    if (sys::Interrupts::pending() != 0) {
        return "it was interrupted";
    }
    if (never_started_ && count_ > 1) {
        return never_started_;
    }
    pollfd timer{.fd = budget_timer_.get(), .events = POLLIN};
    if (setup_.budget && ::poll(&timer, 1, 0) > 0) {
        return fmt::format("the budget of {} ran out", sys::format_duration(*setup_.budget));
    }
    return {};
}

std::optional<Observation> Trials::run(const Experiment& experiment,
                                       const conditions::Launch& launch) {
    sandbox::Request request = setup_.request;
    auto replay = experiment.apply(request.policy);
    const auto session = experiment.changes.empty() ? observe_tests(request) : fail("not needed");
    Result<std::vector<std::unique_ptr<conditions::Effect>>> effects;
    // Conditions come last, as they may stand between the command and where its output goes.
    const auto launch_under_conditions = [&](sandbox::Request trial) {
        effects = replay.and_then([&](const auto& all) { return all.apply(trial); });
        return effects.and_then([&](const auto& /*all*/) { return launch(trial); });
    };
    using enum conditions::Output;
    const auto trial = capture(std::move(request), experiment.label(),
                               experiment.steers_tests() ? keep : discard, launch_under_conditions);
    if (!trial) {
        if (replay && replay->empty() && !stop_reason()) {
            error_ = trial.error().message;
        }
        if (error_ || stop_reason()) {
            return {};
        }
        const std::string& reason = trial.error().message;
        return Observation{.missed = reason.substr(
                               reason.starts_with("--condition ") ? reason.find(": ") + 2 : 0)};
    }
    Observation seen{.failed = !trial->outcome.passed()};
    if (session) {
        seen.tests = session->results("");
    }
    for (const watch::Attempt& attempt : trial->outcome.blocked) {
        if (is_offence(attempt)) {
            seen.offences.emplace(attempt.path, attempt.test.value_or(""));
        }
    }
    for (const auto& effect : *effects) {
        seen.missed = seen.missed ? seen.missed : effect->missed(trial->outcome);
        if (const auto programs = effect->unreached(); !programs.empty()) {
            seen.unreached = conditions::describe_unreached(programs);
        }
        if (seen.tests.empty()) {
            seen.tests = effect->tests(*trial);
        }
    }
    if (!effects->empty() && (seen.failed || !seen.offences.empty())) {
        seen.suspects = effects->front()->suspects(*trial);
    }
    return seen;
}

Result<conditions::Variations> Trials::vary(const conditions::Condition& condition,
                                            std::size_t count, bool red, std::size_t tests) {
    const auto survey = [&](const sandbox::Request& request, conditions::Output output) {
        return capture(request, fmt::format("preparing for {}", condition.name), output,
                       sandbox::run);
    };
    auto variations = conditions::variations_of(
        condition, {setup_.request, count, setup_.seed, survey, red, tests});
    const auto given = setup_.values.find(condition.name);
    if (variations && given != setup_.values.end() && !given->second.empty()) {
        variations->gaps.clear();
        for (conditions::Variation& setting : variations->settings) {
            setting.values = given->second;
        }
    }
    return variations;
}

/// An error means that the trial has no verdict: it did not start, or was cut short.
Result<conditions::Captured> Trials::capture(sandbox::Request request, const std::string& label,
                                             conditions::Output output,
                                             const conditions::Launch& launch) {
    if (const auto reason = stop_reason()) {
        return fail(*reason);
    }
    if (derived_timeout_) {
        request.policy.timeout.value = derived_timeout_;
    }
    const auto tell = [&](const std::optional<std::string>& result) {
        if (!setup_.quiet) {
            show_progress(fmt::format("run {}, {}", count_ + 1, label), result);
        }
    };
    tell({});
    auto trial = conditions::capture(std::move(request), output, launch);
    if (!trial || trial->outcome.ending == Ending::cancelled) {
        tell(trial ? "stopped" : "");
        return trial ? fail("a trial was stopped") : failure(trial);
    }
    const bool offended =
        std::ranges::any_of(trial->outcome.blocked, std::bind_front(&Trials::is_offence, this));
    tell(result_of(trial->outcome, offended));
    record(trial->outcome);
    return trial;
}

bool Trials::is_offence(const watch::Attempt& attempt) const {
    return attempt.ledger && !attempt.known &&
           as_typed_.policy.on_ledger_write.value == policy::OnLedgerWrite::fail;
}

void Trials::record(sandbox::Outcome outcome) {
    ++count_;
    // Trials repeat each other, so a blocked write is listed only for the first that tried it.
    std::erase_if(outcome.blocked, [this](const watch::Attempt& write) {
        return !blocked_
                    .insert({write.path, write.operation, write.program, write.test.value_or("")})
                    .second;
    });
    report_.add(outcome);
    first_blocked_ = count_ == 1 ? report_.blocked.size() : first_blocked_;
    derived_timeout_hit_ |= derived_timeout_ && outcome.ending == Ending::timed_out;
    if (outcome.passed() && !derived_timeout_ && !setup_.request.policy.timeout.value) {
        derived_timeout_ = timeout_after(outcome.seconds);
    }
    if (outcome.ending == Ending::not_executed) {
        if (count_ == 1) {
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

/// Whether trials are kept from services that `belljar run` would reach.
bool Trials::is_cut_off() const {
    return setup_.investigation.hands_over_secrets && !setup_.investigation.host_network &&
           (as_typed_.policy.network.value == policy::Network::host ||
            as_typed_.policy.connect.size() > setup_.request.policy.connect.size());
}

std::string Trials::command_line(const char* verb, const std::vector<std::string>& flags) const {
    std::vector<std::string> words{"belljar", verb};
    for (const auto& more : {setup_.replay_flags, flags, {"--"}, as_typed_.command}) {
        words.insert(words.end(), more.begin(), more.end());
    }
    return report::without_values(words, *as_typed_.caller);
}

std::string Trials::replay(const Experiment& experiment) const {
    std::vector<std::string> flags = experiment.flags();
    if (derived_timeout_ && derived_timeout_hit_) {
        flags.insert(flags.begin(), {"--timeout", sys::format_duration(*derived_timeout_)});
    }
    // With the caller's variables, a replay must no more reach a service than its trial did.
    if (is_cut_off() &&
        std::ranges::count(experiment.changes, Change::Kind::pass, &Change::kind) > 0) {
        flags.insert(flags.end(),
                     {"--network", as_typed_.policy.connect.empty() ? "listed" : "private"});
    }
    return command_line("run", flags);
}

std::set<std::string> Trials::refused_services() const {
    std::set<std::string> addresses;
    for (const watch::Attempt& attempt : report_.blocked) {
        if (attempt.connection && is_cut_off()) {
            addresses.insert(attempt.path);
        }
    }
    return addresses;
}

Result<> Trials::finish(const Evidence& evidence) {
    if (const auto& error = error_ ? error_ : never_started_) {
        return fail(*error);
    }
    // What every trial does under another made-up name is told once as well.
    const auto repeats = std::remove_if(report_.blocked.begin() + std::ptrdiff_t(first_blocked_),
                                        report_.blocked.end(), [&](const watch::Attempt& attempt) {
                                            return !evidence.counts({attempt.path, ""});
                                        });
    report_.blocked.erase(repeats, report_.blocked.end());
    for (watch::Attempt& attempt : report_.blocked) {
        attempt.fails_run = is_offence(attempt);
    }
    return {};
}

} // namespace belljar::diagnose
