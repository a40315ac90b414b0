#include "belljar/each/console.hpp"

#include "belljar/each/capture.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/text.hpp"

#include <sys/ioctl.h>

namespace belljar::each {
namespace {

constexpr std::chrono::milliseconds redraw_after{50};
constexpr std::size_t widest_bar = 40;
constexpr std::size_t failures_recalled = 50;
constexpr const char* clear_line = "\r\x1b[K";

std::size_t terminal_width() {
    winsize size{};
    return ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string_view label(TestStatus status) {
    switch (status) {
    case TestStatus::passed: return "PASS";
    case TestStatus::skipped: return "SKIP";
    case TestStatus::cancelled: return "STOP";
    default: return "FAIL";
    }
}

} // namespace

Console::Console(std::size_t total, bool terminal, bool quiet)
    : total_(total), has_bar_(terminal && !quiet), quiet_(quiet) {
    draw_bar();
}

void Console::show(std::string_view name, const Finished& finished, std::string_view details) {
    ++done_;
    const bool failed = is_failure(finished.status);
    if (failed || !details.empty() || (!has_bar_ && !quiet_)) {
        const std::string title =
            fmt::format("{} {}", label(finished.status), sys::printable(name));
        std::string text = fmt::format(
            "[{}/{}] {} ({} s{}{})\n", done_, total_, title, format_seconds(finished.seconds),
            finished.reason.empty() ? "" : ", ", sys::printable(finished.reason));
        text += printable_lines(finished.output);
        text +=
            fmt::format("{}{}{}", text.ends_with('\n') ? "" : "\n", details, failed ? "\n" : "");
        make_room();
        report::print(text);
        if (failed) {
            failures_.push_back(title);
        }
    }
    if (!bar_shown_ || done_ == total_ || sys::Clock::now() - drawn_ >= redraw_after) {
        draw_bar();
    }
}

void Console::draw_bar() {
    if (!has_bar_ || total_ == 0) {
        return;
    }
    const std::string counts =
        fmt::format(" {}/{}{}", done_, total_,
                    failures_.empty() ? "" : fmt::format(", {} failed", failures_.size()));
    // A line that fills the width would wrap, and could not be redrawn.
    const std::size_t room = terminal_width() - 1;
    const std::size_t width = std::min(widest_bar, room - std::min(room, counts.size() + 2));
    const std::size_t filled = width * done_ / total_;
    const std::string bar =
        fmt::format("[{}{}]{}", std::string(filled, '#'), std::string(width - filled, '.'), counts);
    report::print(clear_line + bar.substr(0, room));
    bar_shown_ = true;
    drawn_ = sys::Clock::now();
}

void Console::make_room() {
    if (bar_shown_) {
        report::print(clear_line);
        bar_shown_ = false;
    }
}

void Console::summarise(const std::vector<Finished>& results) {
    make_room();
    std::string text;
    for (std::size_t i = 0; i < std::min(failures_.size(), failures_recalled); ++i) {
        text += failures_[i] + '\n';
    }
    if (failures_.size() > failures_recalled) {
        text += fmt::format("and {} more\n", failures_.size() - failures_recalled);
    }
    text += fmt::format("{}: {} passed", sys::counted(total_, "test"),
                        count(results, TestStatus::passed));
    const auto mention = [&](std::size_t number, const char* what) {
        text += number == 0 ? "" : fmt::format(", {} {}", number, what);
    };
    mention(failures_.size(), "failed");
    mention(count(results, TestStatus::skipped), "skipped");
    mention(count(results, TestStatus::cancelled), "cancelled");
    const std::chrono::duration<double> elapsed = sys::Clock::now() - started_;
    report::print(fmt::format("{} in {} s\n", text, format_seconds(elapsed.count())));
}

} // namespace belljar::each
