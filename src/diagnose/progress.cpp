#include "belljar/diagnose/progress.hpp"

#include "belljar/report/messages.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::diagnose {
namespace {

/// With wrapping off, a long line is cut at the margin and can still be erased.
void redraw(std::string_view line) {
    (void)sys::write_all(STDERR_FILENO,
                         fmt::format("{}{}{}", "\r\033[K\033[?7l", line, "\033[?7h"));
}

} // namespace

Progress::Progress(bool quiet) {
    if (!quiet) {
        style_ = ::isatty(STDERR_FILENO) != 0 ? Style::redrawn : Style::lines;
    }
}

void Progress::begin(std::string trial) {
    trial_ = std::move(trial);
    if (style_ == Style::redrawn) {
        redraw("belljar: " + sys::printable(trial_));
    }
}

void Progress::end(std::string_view result) {
    if (style_ == Style::redrawn) {
        redraw("");
    } else if (style_ == Style::lines && !result.empty()) {
        report::say(fmt::format("{}: {}", sys::printable(trial_), result));
    }
}

} // namespace belljar::diagnose
