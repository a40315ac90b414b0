// The condition `terminal`: standard streams are a stand-in terminal or pipe. What the command
// writes there is passed on, and its input is empty.
#include "belljar/conditions/background.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <poll.h>
#include <pty.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <termios.h>

#include <algorithm>

namespace belljar::conditions {
namespace {

constexpr std::array<std::string_view, 3> stream_names{"stdin", "stdout", "stderr"};

/// One terminal or pipe.
struct StandIn {
    sys::Fd ours;
    sys::Fd theirs;
    int destination = -1; ///< Where the command's output goes on to.
    bool is_typed_on = false;
};

Result<StandIn> make_terminal() {
    int ours = -1;
    int theirs = -1;
    const winsize size{.ws_row = 24, .ws_col = 80};
    if (::openpty(&ours, &theirs, nullptr, nullptr, &size) != 0) {
        return fail_errno("cannot make a terminal");
    }
    ::fcntl(ours, F_SETFD, FD_CLOEXEC);
    ::fcntl(theirs, F_SETFD, FD_CLOEXEC);
    ::fcntl(ours, F_SETFL, O_NONBLOCK);
    return StandIn{sys::Fd(ours), sys::Fd(theirs)};
}

Result<StandIn> make_pipe(bool for_input) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
        return fail_errno("cannot make a pipe");
    }
    sys::Fd reading(ends[0]);
    sys::Fd writing(ends[1]);
    if (for_input) {
        return StandIn{.theirs = std::move(reading)};
    }
    ::fcntl(reading.get(), F_SETFL, O_NONBLOCK);
    return StandIn{std::move(reading), std::move(writing)};
}

class StandIns : public Background {
public:
    /// Puts a terminal or a pipe in place of one stream. All streams share the one terminal.
    Result<> replace(sandbox::Request& request, int stream, bool with_terminal) {
        StandIn& end = with_terminal ? terminal_ : pipes_.at(stream);
        if (!end.theirs) {
            auto made = with_terminal ? make_terminal() : make_pipe(stream == STDIN_FILENO);
            if (!made) {
                return failure(made);
            }
            end = std::move(*made);
        }
        if (stream == STDIN_FILENO) {
            end.is_typed_on = with_terminal;
            // In a session of its own, the command has this terminal as /dev/tty too.
            request.foreground = request.foreground && !with_terminal;
        } else if (end.destination < 0) {
            end.destination = request.stdio.at(stream);
        }
        request.stdio.at(stream) = end.theirs.get();
        return {};
    }

private:
    void start(pid_t /*root*/) override {
        for (const StandIn* end : {&terminal_, &pipes_[1], &pipes_[2]}) {
            if (end->ours) {
                spawn([end](const std::stop_token& stop) { relay(*end, stop); });
            }
        }
    }

    static void relay(const StandIn& end, const std::stop_token& stop) {
        constexpr int typing_interval_ms = 100;
        const sys::Fd woken(::eventfd(0, EFD_CLOEXEC));
        const std::stop_callback wake(stop, [&] { ::eventfd_write(woken.get(), 1); });
        std::array<pollfd, 2> sources{{{end.ours.get(), POLLIN, 0}, {woken.get(), POLLIN, 0}}};
        std::array<char, 4096> block{};
        for (bool last = false; !last;) {
            last = stop.stop_requested();
            // Each Ctrl-D ends one read, so a command that asks a question does not hang.
            if (::poll(sources.data(), sources.size(), typing_interval_ms) == 0 &&
                end.is_typed_on) {
                (void)sys::write_all(end.ours.get(), "\004");
            }
            for (ssize_t size = 0;
                 (size = ::read(end.ours.get(), block.data(), block.size())) > 0;) {
                (void)sys::write_all(end.destination, {block.data(), std::size_t(size)});
            }
        }
    }

    StandIn terminal_;
    std::array<StandIn, 3> pipes_;
};

Applied apply_terminal(sandbox::Request& request, const Variation& setting) {
    const auto says = [&](std::string_view word) {
        return static_cast<std::size_t>(std::ranges::count(setting.values, word));
    };
    auto effect = std::make_unique<StandIns>();
    std::size_t understood = says("none");
    for (int stream = 0; stream < 3; ++stream) {
        const std::size_t as_terminal = says(stream_names.at(stream));
        const std::size_t as_pipe = says(fmt::format("{}:pipe", stream_names.at(stream)));
        understood += as_terminal + as_pipe;
        const bool with_terminal = setting.values.empty() || as_terminal > 0;
        if (with_terminal || as_pipe > 0 || ::isatty(request.stdio.at(stream)) != 0) {
            if (const auto replaced = effect->replace(request, stream, with_terminal); !replaced) {
                return failure(replaced);
            }
        }
    }
    if (understood != setting.values.size()) {
        return fail(
            "its values are none, stdin, stdout and stderr, the last three also with :pipe");
    }
    return Background::attach(request, std::move(effect));
}

Result<Variations> vary_terminal(const Survey& survey) {
    Variations variations = take_turns(survey, {});
    variations.suspects = {stream_names.begin(), stream_names.end()};
    return variations;
}

} // namespace

std::vector<std::string> inherited_streams() {
    std::vector<std::string> values;
    for (int stream = 0; stream < 3; ++stream) {
        struct stat status {};
        if (::isatty(stream) != 0) {
            values.emplace_back(stream_names.at(stream));
        } else if (::fstat(stream, &status) == 0 && S_ISFIFO(status.st_mode)) {
            values.push_back(fmt::format("{}:pipe", stream_names.at(stream)));
        }
    }
    return values;
}

constinit const Condition terminal{
    .name = "terminal",
    .cure = "have the test give the code the streams that it expects, such as a pipe or a "
            "pseudo-terminal of its own",
    .vary = vary_terminal,
    .apply = apply_terminal,
    .describe =
        [](const Variation& setting) {
            return setting.values.empty() ? std::string("a terminal")
                                          : "a terminal as " + sys::join(setting.values, " and ");
        },
    .may_help = true,
};

} // namespace belljar::conditions
