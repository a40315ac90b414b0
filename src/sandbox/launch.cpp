#include "belljar/sandbox/launch.hpp"

#include "belljar/sandbox/relay.hpp"
#include "belljar/sandbox/scratch.hpp"
#include "belljar/sandbox/setup.hpp"
#include "belljar/sys/random.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/nesting.hpp"
#include "belljar/watch/supervisor.hpp"

#include <poll.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>

namespace belljar::sandbox {
namespace {

using namespace std::chrono_literals;

/// Between SIGTERM and SIGKILL.
constexpr auto grace = 2s;

/// Word of a stop may be read late, when `fg` has undone it. To follow it then would stop the job
/// a second time.
bool has_stopped_child(pid_t keeper) {
    return std::ranges::any_of(sys::descendants(keeper), [&](const sys::Process& each) {
        return each.parent == keeper && each.stopped;
    });
}

bool asks_to_end(int signal) {
    return signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT;
}

/// belljar's side of one sandbox, from the fork to the last wait.
class Launch {
public:
    Launch(const Request& request, const host::Features& host, const plan::Plan& plan,
           std::optional<Scratch> directory)
        : request_(request), host_(host), plan_(plan), directory_(std::move(directory)) {}
    Launch(const Launch&) = delete;
    Launch& operator=(const Launch&) = delete;
    ~Launch() { stop_supervisor(); }

    Launched run() {
        if (const auto& timeout = request_.policy.timeout.value) {
            deadline_ = began_ + *timeout;
        }
        if (is_relayed(request_) && !relay_.emplace()) {
            failures_.push_back(setup_failure(Missing::nothing, "catch signals"));
        } else if (auto ends = Channel::make()) {
            channel_ = std::move(ends->first);
            start({request_, host_, plan_, std::move(ends->second)});
        } else {
            failures_.push_back(setup_failure(Missing::nothing, "make a socket pair"));
        }
        while (child_ > 0 && channel_.fd() >= 0 && !status_) {
            serve();
        }
        outcome_.seconds = std::chrono::duration<double>(sys::Clock::now() - began_).count();
        // Once the sandbox is empty, belljar clears up while the keeper and the janitor exit.
        const int keepers_signal = is_empty_ ? 0 : wait_for_child();
        stop_supervisor();
        if (started_) {
            collect_findings();
        }
        if (!request_.options.keep) {
            directory_.reset();
        }
        wait_for_child();
        if (started_ && request_.on_end) {
            request_.on_end();
        }
        return conclude(keepers_signal);
    }

private:
    /// A pid namespace ends with its keeper, so nothing is left for a janitor to do. But only
    /// glibc's fork is safe beside other threads, and it takes no flags.
    bool needs_janitor() const { return !plan_.pid_namespace || __libc_single_threaded == 0; }

    void start(Setup setup) {
        if (plan_.watch && plan_.backend == plan::Backend::namespaces && !host_.outer_supervisor) {
            auto ends = Channel::make();
            if (!ends) {
                return give_up(setup_failure(Missing::nothing, "make a socket pair"));
            }
            std::tie(showing_, setup.showing) = std::move(*ends);
        }
        if (plan_.watch && host_.outer_supervisor) {
            token_ = sys::random_name();
            setup.handover = watch::encode(watch::Handover{token_, plan_, request_.test});
        }
        sigset_t all;
        sigset_t before;
        ::sigfillset(&all);
        // Were a filter to refuse either call, the keeper would never learn that the command ended.
        if (::waitpid(::getpid(), nullptr, WNOHANG) < 0 && errno != ECHILD) {
            return give_up(setup_failure(Missing::nothing, "wait for processes"));
        }
        if (const int error = ::pthread_sigmask(SIG_SETMASK, &all, &before); error != 0) {
            errno = error;
            return give_up(setup_failure(Missing::nothing, "block signals"));
        }
        if (!needs_janitor()) {
            child_ = keeper_ = start_keeper(setup);
            if (const auto failure = release_keeper(setup, keeper_)) {
                give_up(*failure);
            }
        } else if (child_ = ::fork(); child_ == 0) {
            be_janitor(setup);
        } else if (child_ < 0) {
            give_up(setup_failure(Missing::nothing, "start a process"));
        }
        ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    }

    /// Has every process of the sandbox killed: a janitor does that when the channel is closed.
    void kill_all() {
        channel_.close();
        if (child_ > 0 && child_ == keeper_) {
            ::kill(keeper_, SIGKILL);
        }
    }

    void stop_supervisor() const {
        if (supervisor_) {
            supervisor_->stop();
        }
    }

    void give_up(SetupFailure failure) {
        failures_.push_back(std::move(failure));
        kill_all();
    }

    /// The run is over, so a set-up that has failed meanwhile is not to be tried again.
    void end_by(int signal) {
        status_ = signal;
        failures_.clear();
        kill_all();
    }

    /// Returns the signal that killed the keeper, or 0.
    int wait_for_child() {
        int status = 0;
        while (child_ > 0 && ::waitpid(child_, &status, 0) < 0 && errno == EINTR) {
        }
        child_ = 0;
        return WIFSIGNALED(status) ? WTERMSIG(status)
                                   : std::max(0, WEXITSTATUS(status) - exit_status::signal_base);
    }

    int milliseconds_left() const {
        if (!deadline_) {
            return -1;
        }
        const auto left = std::chrono::ceil<sys::Duration>(*deadline_ - sys::Clock::now());
        return static_cast<int>(std::clamp<sys::Duration>(left, 0ms, 1h).count());
    }

    /// Waits for something to happen, and deals with it.
    void serve() {
        enum { calls, messages, signals, cancel };
        // The supervisor has threads of its own, so it needs a look only now and then.
        const bool rests = attended_;
        attended_ = false;
        const int timeout = rests ? watch::Supervisor::patience.count() : milliseconds_left();
        std::array<pollfd, 4> events{{
            {listening_ && !rests ? supervisor_->fd() : -1, POLLIN, 0},
            {channel_.fd(), POLLIN, 0},
            {relay_ ? relay_->fd() : -1, POLLIN, 0},
            {cut_short_ ? -1 : request_.cancel_fd, POLLIN, 0},
        }};
        if (::poll(events.data(), events.size(), timeout) < 0 && errno != EINTR) {
            return give_up(setup_failure(Missing::nothing, "wait for the sandbox"));
        }
        if (events[messages].revents != 0) {
            return hear();
        }
        if ((events[calls].revents & POLLHUP) != 0) {
            listening_ = false;
        } else if (events[calls].revents != 0) {
            using Attended = watch::Supervisor::Attended;
            const Attended attended = supervisor_->attend();
            if (attended == Attended::failed) {
                return give_up(setup_failure(Missing::nothing, "answer the command's calls"));
            }
            attended_ = attended == Attended::by_thread;
        }
        if (events[signals].revents != 0) {
            pass_on(relay_->take());
        } else if (relay_) {
            relay_->follow_stop();
        }
        if (events[cancel].revents != 0) {
            cut_short(Ending::cancelled);
        } else if (milliseconds_left() == 0) {
            cut_short(Ending::timed_out);
        }
    }

    /// EPIPE: the keeper has just ended, and its last message is on the way.
    void order(const Message& message) {
        if (!channel_.send(message) && errno != EPIPE && errno != ECONNRESET) {
            give_up(setup_failure(Missing::nothing, "pass a signal on"));
        }
    }

    /// A set-up that hangs, as on a dead file server, must not make belljar deaf.
    void pass_on(int signal) {
        if (!started_ && asks_to_end(signal)) {
            end_by(signal);
        } else if (signal != 0) {
            order({Message::pass_on, signal});
        }
    }

    /// Asks every process to end; the second time, kills them.
    void cut_short(Ending reason) {
        const bool again = cut_short_.has_value();
        cut_short_ = cut_short_.value_or(reason);
        if (again || !started_) {
            return end_by(SIGKILL);
        }
        deadline_ = sys::Clock::now() + grace;
        for (const sys::Process& process : sys::descendants(keeper_)) {
            ::kill(process.pid, SIGTERM);
            ::kill(process.pid, SIGCONT);
        }
    }

    void hear() {
        auto message = channel_.receive();
        if (!message) {
            return errno == 0 ? channel_.close()
                              : give_up(setup_failure(Missing::nothing, "hear from the sandbox"));
        }
        switch (message->kind) {
        case Message::failed: failures_.push_back(message->failure()); break;
        case Message::keeper: keeper_ = message->value; break;
        case Message::listener: take_listener(std::move(message->descriptor)); break;
        case Message::started: begin(); break;
        case Message::not_executed: exec_error_ = message->value; break;
        case Message::ended:
            status_ = message->value;
            is_empty_ = true;
            break;
        case Message::stopped:
            if (relay_) {
                relay_->command_stopped(has_stopped_child(keeper_) ? message->value : 0);
                relay_->follow_stop();
            }
            break;
        case Message::had_signal:
            if (relay_->answered(message->value)) {
                order({Message::recheck, message->value});
            }
            relay_->follow_stop();
            break;
        default: break;
        }
        if (listener_ && keeper_ > 0) {
            supervisor_ = std::make_shared<watch::Supervisor>(
                std::move(listener_), keeper_, plan_,
                watch::Context{request_.observers, *request_.caller, request_.test, request_.run_as,
                               [this](const std::string& path) { show(path); }});
            listening_ = true;
        }
    }

    /// The supervisor's threads call it, one at a time.
    void show(const std::string& path) const {
        if (showing_.send({Message::show, 0, path})) {
            showing_.receive();
        }
    }

    void take_listener(sys::Fd listener) {
        listener_ = std::move(listener);
        errno = EMFILE;
        if (!listener_ || !watch::has_descriptors_to_spare()) {
            give_up(setup_failure(Missing::nothing, "supervise the command (raise ulimit -n)"));
        }
    }

    void begin() {
        started_ = true;
        if (request_.on_start) {
            request_.on_start(keeper_);
        }
    }

    void collect_findings() {
        if (supervisor_) {
            outcome_.take(supervisor_->finish());
            outcome_.observed = true;
            supervisor_.reset();
        } else if (!token_.empty()) {
            outcome_.take(watch::fetch_findings(token_));
        }
        outcome_.watched = plan_.watch && !outcome_.inconclusive;
        outcome_.asked_to_watch = request_.options.watch == true;
    }

    /// A seccomp filter around belljar, such as systemd's, kills a process for a call that it
    /// lacks.
    SetupFailure explain_early_death(int signal) const {
        if (signal != SIGSYS) {
            const std::string cause = signal == 0 ? "" : fmt::format(": {}", ::strsignal(signal));
            return {Missing::nothing, "",
                    "the sandbox's processes ended before the command could start" + cause};
        }
        const bool at_filter = status_.has_value() && plan_.watch && !supervisor_ && token_.empty();
        return {at_filter ? Missing::listener : Missing::backend, "",
                "a system call filter around belljar killed the set-up with SIGSYS"};
    }

    Launched conclude(int keepers_signal) {
        const int status = status_.value_or(SIGKILL);
        const int commands_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        const int signal = status_ ? commands_signal : keepers_signal;
        if (failures_.empty() && !started_ && !cut_short_ && !asks_to_end(signal)) {
            failures_.push_back(explain_early_death(signal));
        }
        if (!failures_.empty()) {
            return tl::unexpected(std::move(failures_));
        }
        if (request_.options.keep) {
            directory_->keep();
        }
        if (exec_error_ != 0) {
            outcome_.fail_to_execute(request_.command[0], exec_error_);
            return std::move(outcome_);
        }
        if (!status_) {
            outcome_.notes.push_back({Severity::notice, "The sandbox's keeper process was killed, "
                                                        "and the command with it."});
        }
        const bool exited = WIFEXITED(status);
        outcome_.ending = cut_short_.value_or(exited ? Ending::exited : Ending::signalled);
        outcome_.status =
            exited ? WEXITSTATUS(status) : exit_status::signal_base + WTERMSIG(status);
        return std::move(outcome_);
    }

    const Request& request_;
    const host::Features& host_;
    const plan::Plan& plan_;
    std::optional<Scratch> directory_; ///< The private directories, if they are on the host.
    const sys::Clock::time_point began_ = sys::Clock::now();

    Channel channel_;
    Channel showing_;
    pid_t child_ = 0; ///< The janitor, or else the keeper.
    pid_t keeper_ = 0;
    std::string token_; ///< Names this run to an outer supervisor.
    std::optional<Relay> relay_;
    sys::Fd listener_; ///< Until the keeper is known.
    std::shared_ptr<watch::Supervisor> supervisor_;
    bool listening_ = false;
    bool attended_ = false;

    bool started_ = false;
    bool is_empty_ = false; ///< The keeper has said that no process of the sandbox is left.
    std::optional<sys::Clock::time_point> deadline_;
    std::optional<Ending> cut_short_;
    std::optional<int> status_; ///< The command's wait status.
    int exec_error_ = 0;
    std::vector<SetupFailure> failures_;
    Outcome outcome_;
};

} // namespace

Launched launch(const Request& request, const host::Features& host, const plan::Plan& plan) {
    using Failures = std::vector<SetupFailure>;
    for (const std::string& path : plan.directories_to_make) {
        sys::make_directories(path);
        if (::access(path.c_str(), F_OK) != 0) {
            return tl::unexpected(Failures{setup_failure(Missing::directory, "make", path)});
        }
    }
    const std::string& root = plan.directories.root;
    auto directory = plan.directories_on_disk ? Scratch::create_at(root) : std::nullopt;
    if (directory || !plan.directories_on_disk) {
        return Launch(request, host, plan, std::move(directory)).run();
    }
    // Another run has the same name, and the next plan will have a new one.
    if (errno == EEXIST) {
        return tl::unexpected(Failures{});
    }
    return tl::unexpected(
        Failures{setup_failure(Missing::scratch, "make the private directory", root)});
}

} // namespace belljar::sandbox
