#include "belljar/sandbox/keeper.hpp"

#include "belljar/sys/raw_call.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdint>

namespace belljar::sandbox {
namespace {

using sys::raw;
using SignalSet = std::uint64_t;

constexpr int last_signal = 64;
constexpr int not_started = 127;

long run_step(const Step& step) {
    const auto& [a, b, c, d, e, f] = step.arguments;
    const long result = sys::raw_call(step.number, a, b, c, d, e, f);
    if (step.number != SYS_close_range || result == 0) {
        return result;
    }
    // Old kernels and container profiles lack close_range.
    constexpr long highest_likely_fd = 65535;
    for (long fd = a; fd <= b && fd <= highest_likely_fd; ++fd) {
        raw(SYS_close, fd);
    }
    return 0;
}

/// Returns a message of the kind `started` if every step succeeds.
Message run_steps(const KeeperTask& task, KeeperTask::Phase phase) {
    for (std::size_t i = phase == 0 ? 0 : task.ends[phase - 1]; i < task.ends[phase]; ++i) {
        const Step& step = task.steps[i];
        const long result = run_step(step);
        const bool good = result < 0
                              ? step.tolerated == Step::any_error || step.tolerated == -result
                              : step.expected == Step::any_result || step.expected == result;
        if (!good) {
            // The one call that can succeed with another result is a write that ran out of room.
            return {Message::failed, static_cast<int>(i),
                    result < 0 ? static_cast<int>(-result) : ENOSPC};
        }
    }
    return {Message::started};
}

void reset_signals() {
    const std::array<long, 4> default_action{};
    for (int signal = 1; signal <= last_signal; ++signal) {
        raw(SYS_rt_sigaction, signal, default_action.data(), nullptr, sizeof(SignalSet));
    }
    const SignalSet none = 0;
    raw(SYS_rt_sigprocmask, SIG_SETMASK, &none, nullptr, sizeof none);
}

/// As execvp(3). Returns the error that says most.
int execute(const KeeperTask& task) {
    long reason = -ENOENT;
    for (const char* const* program = task.programs; *program != nullptr; ++program) {
        const long error = raw(SYS_execve, *program, task.arguments, task.environment);
        if (error == -ENOEXEC) {
            task.arguments[-1] = "/bin/sh";
            task.arguments[0] = *program;
            raw(SYS_execve, task.arguments[-1], task.arguments - 1, task.environment);
            return ENOEXEC;
        }
        // A directory of PATH that cannot be searched does not hold the command.
        if (error != -ENOENT && error != -ENOTDIR &&
            (error != -EACCES || task.programs[1] == nullptr ||
             raw(SYS_faccessat, AT_FDCWD, *program, F_OK) == 0)) {
            reason = error;
        }
    }
    return static_cast<int>(-reason);
}

int become_command(void* argument) {
    auto& task = *static_cast<KeeperTask*>(argument);
    task.command_failure = run_steps(task, KeeperTask::command_prepares);
    if (task.command_failure.kind != Message::failed) {
        task.built.wait();
        task.command_failure = run_steps(task, KeeperTask::command_enters);
    }
    if (task.command_failure.kind == Message::failed) {
        return not_started;
    }
    if (task.programs == nullptr) {
        return 0;
    }
    reset_signals();
    task.command_failure = {Message::not_executed, 0, execute(task)};
    return not_started;
}

class Keeper {
public:
    explicit Keeper(KeeperTask& task) : task_(task) {}

    void run() {
        const Message outcome = start_command();
        if (outcome.kind == Message::started) {
            send(outcome);
            while (!ended_ && serve()) {
            }
        }
        kill_everything();
        send(outcome.kind == Message::started ? Message{Message::ended, status_} : outcome);
    }

private:
    Message start_command() {
        if (const Message first = run_steps(task_, KeeperTask::keeper_first);
            first.kind == Message::failed) {
            return first;
        }
        command_ =
            ::clone(become_command, task_.command_stack, CLONE_VM | CLONE_CHILD_CLEARTID | SIGCHLD,
                    &task_, nullptr, nullptr, task_.executed.child_tid());
        if (command_ < 0) {
            return {Message::not_executed, 0, EAGAIN};
        }
        if (const Message build = run_steps(task_, KeeperTask::keeper_builds);
            build.kind == Message::failed) {
            return build;
        }
        task_.built.open();
        task_.executed.wait();
        run_steps(task_, KeeperTask::keeper_last);
        return task_.command_failure;
    }

    void send(const Message& message) const {
        raw(SYS_sendto, task_.channel, &message, sizeof message, MSG_NOSIGNAL, nullptr, 0);
    }

    /// Waits for one event. Returns false once belljar has gone, or wants the run to end.
    bool serve() {
        std::array<pollfd, 2> events{
            {{task_.child_signals, POLLIN, 0}, {task_.channel, POLLIN, 0}}};
        raw(SYS_ppoll, events.data(), events.size(), nullptr, nullptr);
        if (events[0].revents != 0) {
            signalfd_siginfo ignored;
            raw(SYS_read, task_.child_signals, &ignored, sizeof ignored);
            while (reap(WNOHANG | WUNTRACED | WCONTINUED) > 0) {
            }
        }
        if (events[1].revents == 0 || ended_) {
            return true;
        }
        Message order;
        if (raw(SYS_read, task_.channel, &order, sizeof order) != sizeof order) {
            return false;
        }
        const long group = raw(SYS_getpgid, command_);
        if (order.kind == Message::signal) {
            raw(SYS_kill, command_, order.value);
        } else if (group != task_.process_group) {
            raw(SYS_kill, group == command_ ? -group : command_, order.value);
        }
        return true;
    }

    long reap(int flags) {
        int status = 0;
        const long pid = raw(SYS_wait4, -1, &status, flags | __WALL, nullptr);
        if (pid != command_ || ended_) {
            return pid;
        }
        if (WIFSTOPPED(status)) {
            send({Message::stopped, WSTOPSIG(status)});
        } else if (WIFCONTINUED(status)) {
            send({Message::continued});
        } else {
            status_ = status;
            ended_ = true;
        }
        return pid;
    }

    /// The orphans of each process that dies become the keeper's children in their turn.
    void kill_everything() {
        for (long pid = 0; (pid = reap(WNOHANG)) != -ECHILD;) {
            if (pid > 0) {
                continue;
            }
            // Only for the init of a pid namespace does -1 mean its own descendants and no more.
            if (raw(SYS_getpid) == 1 ? raw(SYS_kill, -1, SIGKILL) != 0 : !kill_children()) {
                return;
            }
            reap(0);
        }
    }

    KeeperTask& task_;
    long command_ = 0;
    int status_ = SIGKILL;
    bool ended_ = false;
};

} // namespace

int keep(void* task) {
    Keeper(*static_cast<KeeperTask*>(task)).run();
    return 0;
}

} // namespace belljar::sandbox
