#include "belljar/sandbox/relay.hpp"

#include <poll.h>
#include <sys/signalfd.h>

#include <csignal>

namespace belljar::sandbox {
namespace {

sigset_t only(int signal) {
    sigset_t set;
    ::sigemptyset(&set);
    ::sigaddset(&set, signal);
    return set;
}

} // namespace

bool is_job_control_stop(int signal) {
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

bool take_pending(int signal) {
    const sigset_t set = only(signal);
    const timespec no_wait{};
    return ::sigtimedwait(&set, nullptr, &no_wait) == signal;
}

Relay::Relay() {
    sigset_t set;
    ::sigfillset(&set);
    ::sigdelset(&set, SIGCHLD);
    signals_.reset(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
    if (signals_) {
        ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
    }
}

int Relay::take() {
    signalfd_siginfo info{};
    if (::read(signals_.get(), &info, sizeof info) != sizeof info ||
        (info.ssi_signo == SIGPIPE && static_cast<pid_t>(info.ssi_pid) == ::getpid())) {
        return 0;
    }
    const int signal = static_cast<int>(info.ssi_signo);
    if (is_job_control_stop(signal) || signal == SIGCONT) {
        asked_to_stop_ = signal == SIGCONT ? 0 : signal;
    }
    asking_ = true;
    return signal;
}

bool Relay::answered(int signal) {
    asking_ = signal != 0;
    if (asking_) {
        take_pending(signal);
    }
    return asking_;
}

void Relay::command_stopped(int signal) {
    stopped_ = signal != 0;
    if (is_job_control_stop(signal)) {
        asked_to_stop_ = signal;
    }
}

void Relay::follow_stop() {
    // The keeper must first have heard of every signal, or it would pass one on after `fg`.
    pollfd unread{signals_.get(), POLLIN, 0};
    if (!stopped_ || asked_to_stop_ == 0 || asking_ || ::poll(&unread, 1, 0) != 0) {
        return;
    }
    const sigset_t set = only(asked_to_stop_);
    ::kill(::getpid(), std::exchange(asked_to_stop_, 0));
    ::pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
    ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
    // The next stop waits for the keeper's word, or that word would come late and cause another.
    stopped_ = false;
}

} // namespace belljar::sandbox
