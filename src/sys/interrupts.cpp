#include "belljar/sys/interrupts.hpp"

#include <sys/prctl.h>
#include <sys/signalfd.h>

#include <array>
#include <csignal>

namespace belljar::sys {
namespace {

constexpr std::array<int, 4> interrupts{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
constexpr int signal_base = 128;

} // namespace

Interrupts::Interrupts() {
    sigset_t set;
    ::sigemptyset(&set);
    for (const int signal : interrupts) {
        // Under nohup, a hang-up must stay ignored.
        struct sigaction action {};
        if (signal != SIGHUP ||
            (::sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN)) {
            ::sigaddset(&set, signal);
        }
    }
    ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
    fd_.reset(::signalfd(-1, &set, SFD_CLOEXEC));
}

int Interrupts::pending() {
    sigset_t set;
    ::sigpending(&set);
    for (const int signal : interrupts) {
        if (::sigismember(&set, signal) == 1) {
            return signal;
        }
    }
    return 0;
}

void die_by(int signal) {
    ::prctl(PR_SET_DUMPABLE, 0);
    std::signal(signal, SIG_DFL);
    sigset_t set;
    ::sigemptyset(&set);
    ::sigaddset(&set, signal);
    ::pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
    std::raise(signal);
    // Process 1 of a container cannot be ended by its own signal.
    ::_exit(signal_base + signal);
}

} // namespace belljar::sys
