#include "belljar/sandbox/relay.hpp"

#include "belljar/sys/processes.hpp"
#include "belljar/sys/raw_call.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include <charconv>
#include <csignal>

namespace belljar::sandbox {
namespace {

constexpr std::size_t witness_stack = 4096;

/// It shares belljar's memory, under the rules in keeper.hpp.
int be_witness(void* parent) {
    sys::raw(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    // A signal to every process named belljar must not look like one to the group.
    sys::raw(SYS_prctl, PR_SET_NAME, "signal-witness");
    while (sys::raw(SYS_getppid) == *static_cast<const pid_t*>(parent)) {
        sys::raw(SYS_ppoll, nullptr, 0, nullptr, nullptr);
    }
    return 0;
}

std::uint64_t pending_for(pid_t pid) {
    constexpr int hexadecimal = 16;
    const std::string mask = pid > 0 ? sys::process_status(pid, "ShdPnd") : "";
    std::uint64_t signals = 0;
    std::from_chars(mask.data(), mask.data() + mask.size(), signals, hexadecimal);
    return signals;
}

bool is_job_control_stop(int signal) {
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

bool stops_or_continues(int signal) { return is_job_control_stop(signal) || signal == SIGCONT; }

} // namespace

Relay::Relay() : stack_(new char[2 * witness_stack]), parent_(::getpid()) {
    sigset_t set;
    ::sigfillset(&set);
    ::sigdelset(&set, SIGCHLD);
    ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
    signals_.reset(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
}

void Relay::call_witness() {
    auto witness = Child::spawn([&] {
        stack_in_use_ = 1 - stack_in_use_;
        return ::clone(be_witness, stack_.get() + (stack_in_use_ + 1) * witness_stack,
                       CLONE_VM | CLONE_FILES | CLONE_FS | SIGCHLD, &parent_);
    });
    // The old one is asked only once the new one is there, so no signal falls between the two.
    Child old = std::exchange(witness_, witness ? std::move(*witness) : Child());
    to_group_ |= pending_for(old.pid());
    old.kill();
    old.wait();
}

std::vector<Message> Relay::take() {
    std::vector<int> signals;
    // The kernel serves the newest members of a group first, so the witness has whatever belljar
    // has read. And a fork waits until all are served, so belljar has whatever the old witness had.
    for (to_group_ = 0;; call_witness()) {
        for (signalfd_siginfo info{}; ::read(fd(), &info, sizeof info) == sizeof info;) {
            if (info.ssi_signo != SIGPIPE || static_cast<pid_t>(info.ssi_pid) != parent_) {
                signals.push_back(static_cast<int>(info.ssi_signo));
            }
        }
        if (pending_for(witness_.pid()) == 0) {
            break;
        }
    }
    std::vector<Message> orders;
    for (const int signal : signals) {
        if (stops_or_continues(signal)) {
            // The kernel lets each of these cancel the one before, in the witness too.
            std::erase_if(orders,
                          [](const Message& order) { return stops_or_continues(order.value); });
            asked_to_stop_ = signal == SIGCONT ? 0 : signal;
        }
        const bool to_group = (to_group_ >> (signal - 1) & 1) != 0;
        orders.push_back({to_group ? Message::group_signal : Message::signal, signal});
    }
    return orders;
}

void Relay::command_stopped(int signal) {
    stopped_ = signal != 0;
    if (is_job_control_stop(signal)) {
        asked_to_stop_ = signal;
    }
}

void Relay::follow_stop() {
    if (!stopped_ || asked_to_stop_ == 0) {
        return;
    }
    sigset_t set;
    ::sigemptyset(&set);
    ::sigaddset(&set, asked_to_stop_);
    // Raised while blocked, so that it merges with one that is waiting already.
    ::kill(parent_, std::exchange(asked_to_stop_, 0));
    ::pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
    ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
    // The next stop waits for the keeper's word, or that word would come late and cause another.
    stopped_ = false;
}

} // namespace belljar::sandbox
