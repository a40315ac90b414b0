#include "belljar/sandbox/setup.hpp"

#include "belljar/host/privileges.hpp"
#include "belljar/retry/retry.hpp"
#include "belljar/sandbox/reaper.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/processes.hpp"
#include "belljar/sys/random.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/filter.hpp"
#include "belljar/watch/hints.h"
#include "belljar/watch/listener.hpp"
#include "belljar/watch/protocol.hpp"

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include <algorithm>
#include <climits>
#include <csignal>

namespace belljar::sandbox {
namespace {

using plan::Backend;

void arrange_descriptors(Setup& setup) {
    const auto check = [&](long result) {
        return setup.check(result, "arrange the command's descriptors", "", Missing::nothing);
    };
    setup.mapped->become_waiter();
    setup.close_others(setup.mapped->waiting_fd());
    // By way of copies, because one of the three may be the source of another.
    std::array<sys::Fd, 3> copies;
    for (int fd = 0; fd < 3; ++fd) {
        if (const int source = setup.request.stdio.at(fd); source != fd) {
            copies.at(fd).reset(check(::fcntl(source, F_DUPFD_CLOEXEC, 0)));
            check(source > 2 ? ::fcntl(source, F_SETFD, FD_CLOEXEC) : 0);
        }
    }
    for (int fd = 0; fd < 3; ++fd) {
        check(copies.at(fd) ? ::dup2(copies.at(fd).get(), fd) : 0);
    }
    for (const int fd : setup.passed_fds()) {
        check(::fcntl(fd, F_SETFD, 0));
    }
}

void become_keeper(Setup& setup) {
    // A signal to every process named belljar must not look like one to the process group.
    ::prctl(PR_SET_NAME, "jar-keeper");
    ::umask(0);
    if (!setup.request.foreground) {
        ::setsid();
    }
    if (!setup.plan.pid_namespace && setup.host.subreaper) {
        setup.check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper", "",
                    Missing::subreaper);
    }
}

/// Sandboxes that run side by side share the project, where a test may name a file after its pid.
/// This setting is the new namespace's own, and any pids will do if it is refused.
void spread_pids(Setup& setup) {
    constexpr int lowest_pid_max = 32768;
    if (setup.plan.pid_namespace && !setup.request.foreground) {
        const sys::Fd last(::open("/proc/sys/kernel/ns_last_pid", O_WRONLY | O_CLOEXEC));
        const auto start = std::hash<std::string>()(sys::random_name()) % lowest_pid_max;
        std::ignore = sys::write_all(last.get(), std::to_string(start));
    }
}

void hand_over_rules(Setup& setup) {
    if (!setup.handover.empty()) {
        setup.check(::setxattr(watch::protocol::path, watch::protocol::adopt, setup.handover.data(),
                               setup.handover.size(), 0),
                    "hand the rules to the outer belljar", "", Missing::listener);
    }
}

void fork_command(Setup& setup) {
    setup.check(setup.built.emplace() ? 0 : -1, "make a pipe", "", Missing::nothing);
    setup.command = setup.check(::fork(), "start a process", "", Missing::nothing);
}

void await_parent(Setup& setup) {
    if (!setup.mapped->wait()) {
        ::_exit(exit_status::refused);
    }
}

/// The keeper holds a descriptor for each mount and each copy. The command keeps the old limit.
void raise_descriptor_limit(Setup& /*setup*/) {
    if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        ::setrlimit(RLIMIT_NOFILE, &limit);
    }
}

void raise_loopback(Setup& setup) {
    if (setup.plan.private_network) {
        const char* action = "bring up the private network";
        // Any socket will do. Codex refuses IP sockets, and sandbox-runtime single local ones.
        std::array<int, 2> pair{};
        setup.check(::socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, pair.data()), action);
        const sys::Fd socket(pair[0]);
        ::close(pair[1]);
        ifreq device{.ifr_ifrn = {"lo"}};
        device.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
        setup.check(::ioctl(socket.get(), SIOCSIFFLAGS, &device), action);
    }
}

/// A signal that reached the process group before the fork is pending for the keeper alone. The
/// command still has all signals blocked, so one that it has already is not doubled.
void release_command(Setup& setup) {
    sigset_t pending{};
    ::sigpending(&pending);
    for (int signal = 1; signal < NSIG && is_relayed(setup.request); ++signal) {
        if (::sigismember(&pending, signal) == 1) {
            ::kill(setup.command, signal);
        }
    }
    setup.check(setup.built->open() ? 0 : -1, "start the command", "", Missing::nothing);
}

void shape_process(Setup& setup) {
    const Request& request = setup.request;
    setup.built->become_waiter();
    ::umask(request.umask);
    if (!request.foreground) {
        ::setsid();
        // A stand-in terminal then serves /dev/tty too. This takes none from another session.
        if (::isatty(STDIN_FILENO) != 0) {
            ::ioctl(STDIN_FILENO, TIOCSCTTY, 0);
        }
    }
    // The last resort, should all of belljar's processes be killed together.
    if (!setup.plan.pid_namespace) {
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    }
    if (request.cpu) {
        cpu_set_t cpus{};
        CPU_SET(*request.cpu, &cpus);
        setup.check(::sched_setaffinity(0, sizeof cpus, &cpus), "choose a CPU", "",
                    Missing::nothing);
    }
}

void separate_ipc(Setup& setup) {
    if (setup.plan.backend == Backend::namespaces) {
        setup.check(::unshare(CLONE_NEWIPC), "create namespaces");
    }
}

/// Landlock and seccomp ask this of a process without CAP_SYS_ADMIN.
void restrict_privileges(Setup& setup) {
    if (setup.plan.backend == Backend::landlock && !setup.host.admin) {
        setup.check(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no_new_privs");
    }
}

void install_filter(Setup& setup) {
    if (!setup.plan.watch || !setup.handover.empty()) {
        return;
    }
    const std::span<const sock_filter> program = watch::filter(setup.plan.traps);
    const sock_fprog filter{static_cast<unsigned short>(program.size()),
                            const_cast<sock_filter*>(program.data())};
    setup.listener.reset(
        setup.check(::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, watch::filter_flags(), &filter),
                    "install a seccomp filter with a listener", "", Missing::listener));
}

/// Root gets its bounding and inheritable sets back at exec, and could then undo the mounts.
void drop_admin(Setup& setup) {
    if (setup.plan.backend != Backend::namespaces) {
        return;
    }
    const char* action = "drop CAP_SYS_ADMIN";
    setup.check(::prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN), action);
    host::Capabilities sets = host::capabilities();
    auto& inheritable = sets.at(CAP_TO_INDEX(CAP_SYS_ADMIN)).inheritable;
    if ((inheritable & CAP_TO_MASK(CAP_SYS_ADMIN)) != 0) {
        inheritable &= ~CAP_TO_MASK(CAP_SYS_ADMIN);
        __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
        setup.check(::syscall(SYS_capset, &header, sets.data()), action);
    }
}

/// By system call, because glibc keeps two signals for itself and will not reset those.
void reset_handlers(Setup& /*setup*/) {
    const std::array<long, 4> nothing{};
    for (int signal = 1; signal < NSIG; ++signal) {
        ::syscall(SYS_rt_sigaction, signal, nothing.data(), nullptr, sizeof(long));
    }
}

void await_keeper(Setup& setup) {
    if (!setup.built->wait()) {
        ::_exit(exit_status::refused);
    }
}

/// No call is trapped before this. Any sooner, belljar would wake and take the keeper's CPU.
void send_listener(Setup& setup) {
    if (setup.listener) {
        Message message{Message::listener};
        message.descriptor = std::move(setup.listener);
        setup.check(setup.channel.send(message) ? 0 : -1, "send the seccomp listener", "",
                    Missing::listener);
    }
}

/// The old working directory lies beneath the new mounts.
void return_to_directory(Setup& setup) {
    if (const std::string& directory = setup.request.caller->directory;
        setup.plan.backend == Backend::namespaces) {
        setup.check(::chdir(directory.c_str()), "return to", directory);
    }
}

/// execvp also gives EACCES for a directory of PATH that cannot be searched.
bool is_missing_from_path(const std::string& name) {
    const char* path = std::getenv("PATH");
    return path != nullptr && name.find('/') == std::string::npos &&
           std::ranges::none_of(sys::split(path, ':'), [&](std::string_view directory) {
               const std::string file = sys::join_path(directory.empty() ? "." : directory, name);
               return ::access(file.c_str(), F_OK) == 0;
           });
}

/// The retry library is not among the plan's variables, because no program sees it.
std::vector<std::string> commands_variables(const Setup& setup) {
    const plan::Plan& plan = setup.plan;
    std::vector<std::string> variables;
    for (const auto& [name, variable] : plan.environment) {
        variables.push_back(fmt::format("{}={}", name, variable.value));
    }
    const auto path = plan.environment.find("PATH");
    const std::string search =
        path == plan.environment.end() ? "/bin:/usr/bin" : path->second.value;
    const std::string library = sys::join_path(plan.directories.lib(), BELLJAR_LIBRARY);
    if (plan.preload && retry::suits(setup.request.command[0], search, library)) {
        return retry::with_library(std::move(variables), library);
    }
    return variables;
}

[[noreturn]] void execute(Setup& setup) {
    std::vector<std::string> words = setup.request.command;
    setup.tell({Message::started});
    if (words.empty()) {
        ::_exit(0);
    }
    std::vector<std::string> variables = commands_variables(setup);
    std::vector<char*> environment = sys::pointers_to(variables);
    environ = environment.data();
    const long no_signals = 0;
    ::syscall(SYS_rt_sigprocmask, SIG_SETMASK, &no_signals, nullptr, sizeof no_signals);
    ::execvp(words[0].c_str(), sys::pointers_to(words).data());
    const int error = errno;
    setup.tell({Message::not_executed,
                error == EACCES && is_missing_from_path(words[0]) ? ENOENT : error});
    ::_exit(exit_status::not_found);
}

enum class Process { keeper, command };

struct Step {
    Process process;
    void (*take)(Setup&);
};

/// The whole set-up. From the fork on, each process takes its own steps, and the two run side by
/// side: loading the filter takes as long as making the mounts.
constexpr auto steps = std::to_array<Step>({
    {Process::keeper, arrange_descriptors},
    {Process::keeper, become_keeper},
    {Process::keeper, spread_pids},
    {Process::keeper, hand_over_rules},
    {Process::keeper, make_ruleset},
    {Process::keeper, fork_command},

    {Process::keeper, await_parent},
    {Process::keeper, raise_descriptor_limit},
    {Process::keeper, open_originals},
    {Process::keeper, make_mounts},
    {Process::keeper, raise_loopback},
    {Process::keeper, make_copies_and_links},
    {Process::keeper, fill_ruleset},
    {Process::keeper, release_command},

    {Process::command, shape_process},
    {Process::command, separate_ipc},
    {Process::command, reset_handlers},
    {Process::command, restrict_privileges},
    {Process::command, install_filter},
    {Process::command, drop_admin},
    {Process::command, await_keeper},
    {Process::command, send_listener},
    {Process::command, return_to_directory},
    {Process::command, enforce_ruleset},
    {Process::command, execute},
});

} // namespace

void Setup::tell(const Message& message) const {
    if (!channel.send(message)) {
        ::_exit(exit_status::refused);
    }
}

int Setup::check(long result, std::string_view action, std::string_view subject,
                 Missing missing) const {
    if (result < 0) {
        tell(Message::of(setup_failure(missing, action, subject)));
        Reaper(0, nullptr).kill_all();
        ::_exit(exit_status::refused);
    }
    return static_cast<int>(result);
}

std::set<int> Setup::passed_fds() const {
    std::set<int> fds(request.keep_fds.begin(), request.keep_fds.end());
    // A jobserver's pipe is there only if make handed it down.
    std::ranges::copy_if(plan.keep_fds, std::inserter(fds, fds.end()),
                         [](int fd) { return ::fcntl(fd, F_GETFD) == 0; });
    return fds;
}

void Setup::close_others(int also) const {
    std::set<int> kept = passed_fds();
    kept.insert({2, channel.fd(), showing.fd(), also});
    kept.insert(request.stdio.begin(), request.stdio.end());
    for (int fd = 3; fd < *kept.rbegin(); ++fd) {
        if (!kept.contains(fd)) {
            ::close(fd);
        }
    }
    // gVisor refuses the upper bound that closefrom passes, which then has to walk /proc.
    if (const int first = *kept.rbegin() + 1; ::close_range(first, INT_MAX, 0) != 0) {
        ::closefrom(first);
    }
}

pid_t start_keeper(Setup& setup) {
    const plan::Plan& plan = setup.plan;
    const long namespaces = (plan.backend == Backend::namespaces ? CLONE_NEWNS : 0) |
                            (plan.user_namespace ? CLONE_NEWUSER : 0) |
                            (plan.pid_namespace ? CLONE_NEWPID : 0) |
                            (plan.private_network ? CLONE_NEWNET : 0);
    // With no stack, clone is a fork that takes flags.
    const auto pid = static_cast<pid_t>(
        setup.mapped.emplace() ? ::syscall(SYS_clone, namespaces | SIGCHLD, 0L, 0L, 0L, 0L) : -1);
    if (pid != 0) {
        return pid;
    }
    for (const Step& step : steps) {
        if (step.process == (setup.command == 0 ? Process::command : Process::keeper)) {
            step.take(setup);
        }
    }
    keep(setup);
}

} // namespace belljar::sandbox
