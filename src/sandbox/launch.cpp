#include "belljar/sandbox/launch.hpp"

#include "belljar/sandbox/relay.hpp"
#include "belljar/sandbox/setup.hpp"
#include "belljar/sys/random.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/supervisor.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

namespace belljar::sandbox {
namespace {

using namespace std::chrono_literals;
using Launched = tl::expected<Outcome, SetupFailure>;

constexpr std::size_t stack_size = 32768;
/// Between SIGTERM and SIGKILL.
constexpr auto grace = 2s;

tl::unexpected<SetupFailure> setup_failure(Lack lack, std::string_view action, const char* subject,
                                           int error) {
    const std::string what =
        fmt::format("cannot {}{}{}", action, *subject == '\0' ? "" : " ", subject);
    return tl::unexpected<SetupFailure>({lack, subject, fail_errno(what, error).value().message});
}

/// Word of a stop may be read late, when `fg` has undone it. To follow it then would stop the job
/// a second time.
bool has_stopped_child(pid_t keeper) {
    return std::ranges::any_of(sys::descendants(keeper), [&](const sys::Process& each) {
        return each.parent == keeper && each.stopped;
    });
}

/// belljar's side of one keeper, from its start to its end.
class Launch {
public:
    Launch(const Request& request, const plan::Site& site, const plan::Plan& plan)
        : request_(request), site_(site), plan_(plan) {}

    Launched run(int lifeline) {
        if (auto started = start_keeper(lifeline); !started) {
            return tl::unexpected<SetupFailure>(started.error());
        }
        while (!last_word_) {
            serve();
        }
        outcome_.seconds = std::chrono::duration<double>(sys::Clock::now() - began_).count();
        if (relay_) {
            relay_->dismiss_witness();
        }
        collect_findings();
        part_with_keeper();
        if (keeper_lost_) {
            kill_strays(first_tick_);
        }
        if (running_ && request_.on_end) {
            request_.on_end();
        }
        return conclude(*last_word_);
    }

private:
    watch::Rules rules() const {
        return {plan_.ledgers, plan_.areas, site_.backend == plan::Backend::landlock,
                request_.policy.on_ledger_write.value == policy::OnLedgerWrite::fail,
                request_.policy.project};
    }

    tl::expected<void, SetupFailure> start_keeper(int lifeline) {
        std::array<int, 2> ends{};
        if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
            return setup_failure(Lack::nothing, "make a socket pair", "", errno);
        }
        channel_.reset(ends[0]);
        const sys::Fd keepers_end(ends[1]);
        if (plan_.watch && site_.listener == plan::Listener::outer) {
            token_ = sys::random_name();
            handover_ = watch::encode(watch::Handover{token_, rules()});
        }
        setup_.emplace(Design{request_, site_, plan_, keepers_end.get(), lifeline, handover_});
        KeeperTask& task = setup_->task();
        task.command_stack = stacks_.get() + stack_size;
        if (!task.is_init) {
            ::prctl(PR_SET_CHILD_SUBREAPER, 1);
        }
        if (is_relayed(request_)) {
            relay_.emplace();
        }
        auto keeper = Child::spawn([&] {
            return ::clone(keep, stacks_.get() + 2 * stack_size,
                           setup_->clone_flags() | CLONE_VM | CLONE_CHILD_CLEARTID | SIGCHLD, &task,
                           nullptr, nullptr, keeper_exited_.child_tid());
        });
        if (!keeper) {
            const bool namespaces = setup_->clone_flags() != 0;
            return setup_failure(namespaces ? Lack::backend : Lack::nothing,
                                 namespaces ? "create namespaces" : "start a process", "",
                                 keeper.error());
        }
        keeper_ = std::move(*keeper);
        if (setup_->needs_maps()) {
            if (!write_id_maps(keeper_.pid())) {
                return setup_failure(Lack::backend, "map root into a user namespace", "", errno);
            }
            send({Message::proceed});
        }
        return {};
    }

    /// The kernel still has the mounts of an exited keeper to dismantle. After belljar's last run
    /// that may go on without it, if there is an init to reap the keeper.
    void part_with_keeper() {
        if (!relay_ || !setup_->task().is_init || last_word_->kind != Message::ended ||
            keeper_lost_ || !sys::orphans_are_reaped()) {
            return keeper_.wait();
        }
        keeper_exited_.wait();
        keeper_.abandon();
    }

    void send(const Message& order) const {
        ::send(channel_.get(), &order, sizeof order, MSG_NOSIGNAL | MSG_DONTWAIT);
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
        std::array<pollfd, 4> events{{
            {listening_ ? supervisor_->fd() : -1, POLLIN, 0},
            {channel_.get(), POLLIN, 0},
            {running_ && relay_ ? relay_->fd() : -1, POLLIN, 0},
            {running_ && !cut_short_ ? request_.cancel_fd : -1, POLLIN, 0},
        }};
        ::poll(events.data(), events.size(), milliseconds_left());
        if ((events[0].revents & POLLIN) != 0) {
            supervisor_->serve();
        } else if (events[0].revents != 0) {
            listening_ = false;
        }
        if (events[1].revents != 0) {
            hear_keeper();
        }
        if (events[2].revents != 0) {
            for (const Message& order : relay_->take()) {
                send(order);
            }
        }
        if (last_word_) {
            return;
        }
        if (relay_) {
            relay_->follow_stop();
        }
        if (events[3].revents != 0) {
            cut_short(Ending::cancelled);
        } else if (milliseconds_left() == 0) {
            cut_short(Ending::timed_out);
        }
    }

    /// Asks every process to end; the second time, has the keeper kill them.
    void cut_short(Ending reason) {
        if (cut_short_) {
            ::shutdown(channel_.get(), SHUT_WR);
            ::kill(keeper_.pid(), SIGCONT);
            deadline_.reset();
            return;
        }
        cut_short_ = reason;
        deadline_ = sys::Clock::now() + grace;
        for (const sys::Process& process : sys::descendants(keeper_.pid())) {
            ::kill(process.pid, SIGTERM);
            ::kill(process.pid, SIGCONT);
        }
    }

    void hear_keeper() {
        Message message;
        iovec data{&message, sizeof message};
        alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
        msghdr header{nullptr, 0, &data, 1, control.data(), control.size(), 0};
        const ssize_t size = ::recvmsg(channel_.get(), &header, MSG_CMSG_CLOEXEC);
        // ECONNRESET: it exited with an order unread. What it sent before is still to come.
        if (size < 0 && (errno == ECONNRESET || errno == EINTR)) {
            return;
        }
        if (size != sizeof message) {
            keeper_lost_ = true;
            last_word_ = {Message::ended, SIGKILL};
        } else if (message.kind == Message::born && relay_) {
            relay_->call_witness();
            send({Message::proceed});
        } else if (message.kind == Message::listener) {
            if (const cmsghdr* rights = CMSG_FIRSTHDR(&header)) {
                int listener = -1;
                std::memcpy(&listener, CMSG_DATA(rights), sizeof listener);
                listener_.reset(listener);
            }
        } else if (message.kind == Message::started) {
            begin();
        } else if (message.kind != Message::stopped && message.kind != Message::continued) {
            last_word_ = message;
        } else if (relay_) {
            const bool stopped =
                message.kind == Message::stopped && has_stopped_child(keeper_.pid());
            relay_->command_stopped(stopped ? message.value : 0);
        }
    }

    void begin() {
        running_ = true;
        if (const auto& timeout = request_.policy.timeout.value) {
            deadline_ = sys::Clock::now() + *timeout;
        }
        if (listener_) {
            supervisor_.emplace(std::move(listener_), keeper_.pid(), rules(), request_.observers);
            listening_ = true;
        } else if (setup_->task().has_listener) {
            // Out of descriptors: nobody could answer the command's calls.
            keeper_.kill();
        }
        if (request_.on_start) {
            request_.on_start(keeper_.pid());
        }
    }

    void collect_findings() {
        Result<watch::Findings> findings;
        if (supervisor_) {
            findings = supervisor_->finish();
            outcome_.observed = true;
            supervisor_.reset();
        } else if (!token_.empty()) {
            findings = watch::fetch_findings(token_);
        }
        if (!findings) {
            findings = watch::Findings{{},
                                       {{Severity::warning, "Blocked writes go unreported: " +
                                                                findings.error().message + '.'}}};
        } else {
            outcome_.watched = plan_.watch;
        }
        outcome_.blocked = std::move(findings->blocked);
        outcome_.notes = std::move(findings->notes);
    }

    Launched conclude(const Message& last) {
        if (last.kind == Message::failed) {
            const Step& step = setup_->task().steps[last.value];
            return setup_failure(step.lack, step.action, step.subject, last.error);
        }
        if (last.kind == Message::not_executed) {
            const std::string name = request_.command.empty() ? "a process" : request_.command[0];
            const bool missing = last.error == ENOENT;
            outcome_.ending = Ending::not_executed;
            outcome_.status = missing ? exit_status::not_found : exit_status::cannot_execute;
            outcome_.exec_error =
                missing && name.find('/') == std::string::npos
                    ? name + ": command not found"
                    : fail_errno("cannot execute " + name, last.error).value().message;
            return std::move(outcome_);
        }
        if (keeper_lost_) {
            outcome_.notes.push_back(
                {Severity::notice,
                 "The sandbox's keeper process was killed, and the command with it."});
        }
        const bool exited = WIFEXITED(last.value);
        outcome_.ending = cut_short_.value_or(exited ? Ending::exited : Ending::signalled);
        outcome_.status =
            exited ? WEXITSTATUS(last.value) : exit_status::signal_base + WTERMSIG(last.value);
        return std::move(outcome_);
    }

    const Request& request_;
    const plan::Site& site_;
    const plan::Plan& plan_;
    const sys::Clock::time_point began_ = sys::Clock::now();
    const std::uint64_t first_tick_ = sys::ticks_since_boot();

    // In this order, so that the keeper is told to end, and is gone, before its memory is freed.
    std::string token_;
    std::string handover_;
    std::optional<Setup> setup_;
    std::unique_ptr<char[]> stacks_{new char[2 * stack_size]};
    sys::Gate keeper_exited_;
    Child keeper_;
    sys::Fd channel_;

    std::optional<Relay> relay_;
    sys::Fd listener_; ///< Until the command has started.
    std::optional<watch::Supervisor> supervisor_;
    bool listening_ = false;
    bool running_ = false;
    bool keeper_lost_ = false;
    std::optional<sys::Clock::time_point> deadline_;
    std::optional<Ending> cut_short_;
    std::optional<Message> last_word_;
    Outcome outcome_;
};

} // namespace

Launched launch(const Request& request, const plan::Site& site, const plan::Plan& plan,
                int lifeline) {
    return Launch(request, site, plan).run(lifeline);
}

} // namespace belljar::sandbox
