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
    while (sys::raw(SYS_getppid) == *static_cast<const pid_t*>(parent)) {
        sys::raw(SYS_ppoll, nullptr, 0, nullptr, nullptr);
    }
    return 0;
}

std::uint64_t pending_for(pid_t pid) {
    constexpr int hexadecimal = 16;
    const std::string mask = sys::process_status(pid, "ShdPnd");
    std::uint64_t signals = 0;
    std::from_chars(mask.data(), mask.data() + mask.size(), signals, hexadecimal);
    return signals;
}

bool is_job_control_stop(int signal) {
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

} // namespace

Relay::Relay() : stack_(new char[witness_stack]), parent_(::getpid()) {
    sigset_t set;
    ::sigfillset(&set);
    ::sigdelset(&set, SIGCHLD);
    ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
    signals_.reset(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
}

void Relay::call_witness() {
    witness_.kill();
    witness_.wait();
    auto witness = Child::spawn([&] {
        return ::clone(be_witness, stack_.get() + witness_stack,
                       CLONE_VM | CLONE_FILES | CLONE_FS | SIGCHLD, &parent_);
    });
    if (witness) {
        witness_ = std::move(*witness);
    }
}

std::vector<Message> Relay::take() {
    std::vector<Message> orders;
    std::uint64_t seen = 0;
    for (signalfd_siginfo info{}; ::read(fd(), &info, sizeof info) == sizeof info;) {
        const auto signal = static_cast<int>(info.ssi_signo);
        // The kernel serves the newest members of a group first, so the witness has it by now.
        seen = pending_for(witness_.pid());
        const bool to_group = (seen >> (signal - 1) & 1) != 0;
        if (is_job_control_stop(signal) || signal == SIGCONT) {
            asked_to_stop_ = signal == SIGCONT ? 0 : signal;
        }
        if (signal != SIGPIPE || static_cast<pid_t>(info.ssi_pid) != parent_) {
            orders.push_back({to_group ? Message::group_signal : Message::signal, signal});
        }
    }
    if (seen != 0) {
        call_witness();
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
}

} // namespace belljar::sandbox
