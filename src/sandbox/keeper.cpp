#include "belljar/sandbox/reaper.hpp"
#include "belljar/sandbox/relay.hpp"
#include "belljar/sandbox/setup.hpp"
#include "belljar/watch/lent.hpp"

#include <poll.h>
#include <sys/wait.h>

#include <csignal>

namespace belljar::sandbox {
namespace {

/// A stop signal takes back a pending SIGCONT, and the reverse. If the opposite one is pending
/// here, it came later, and what belljar got is out of date.
bool is_overtaken(int signal) {
    sigset_t pending{};
    ::sigpending(&pending);
    const auto has = [&](int each) { return ::sigismember(&pending, each) == 1; };
    return signal == SIGCONT ? has(SIGTSTP) || has(SIGTTIN) || has(SIGTTOU)
                             : is_job_control_stop(signal) && has(SIGCONT);
}

/// The keeper's side of the exchange that relay.hpp describes.
Message answer(const Message& order, pid_t command) {
    const int signal = order.value;
    const bool to_group = take_pending(signal);
    if (order.kind == Message::pass_on && !is_overtaken(signal)) {
        const pid_t group = ::getpgid(command);
        if (!to_group) {
            ::kill(command, signal);
        } else if (group != ::getpgrp()) {
            ::kill(group == command ? -group : command, signal);
        }
    }
    return {Message::had_signal, to_group ? signal : 0};
}

// Each of these takes one message, and returns false if belljar has gone.

bool serve_signal(const Setup& setup) {
    const auto order = setup.channel.receive();
    return order && setup.channel.send(answer(*order, setup.command));
}

bool serve_showing(const Setup& setup) {
    const auto order = setup.showing.receive();
    if (order) {
        show_real_file(setup, order->subject);
    }
    return order && setup.showing.send(*order);
}

} // namespace

void keep(const Setup& setup) {
    int last_status = SIGKILL;
    bool heard = true;
    Reaper reaper(setup.command, [&](int status) {
        if (WIFSTOPPED(status) || WIFCONTINUED(status)) {
            heard =
                setup.channel.send({Message::stopped, WIFSTOPPED(status) ? WSTOPSIG(status) : 0});
        } else {
            last_status = status;
        }
    });
    setup.check(reaper ? 0 : -1, "watch the command's process", "", Missing::nothing);
    std::array<pollfd, 2> channels{
        {{setup.channel.fd(), POLLIN, 0}, {setup.showing.fd(), POLLIN, 0}}};
    while (heard && reaper.wait(channels)) {
        heard = channels[0].revents != 0 ? serve_signal(setup) : serve_showing(setup);
    }
    reaper.kill_all();
    if (setup.plan.backend == plan::Backend::landlock) {
        watch::remove_lent_names(setup.plan.directories);
    }
    setup.tell({Message::ended, last_status});
    ::_exit(0);
}

} // namespace belljar::sandbox
