#include "belljar/each/capture.hpp"

#include "belljar/sys/escape.hpp"
#include "belljar/sys/text.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include <array>

namespace belljar::each {

void Excerpt::add(std::string_view more) {
    size_ += more.size();
    const std::size_t fits = std::min(more.size(), half_ - start_.size());
    start_ += more.substr(0, fits);
    end_ += more.substr(fits);
    if (end_.size() > 2 * half_) {
        end_.erase(0, end_.size() - half_);
    }
}

std::string Excerpt::text() const {
    if (whole()) {
        return start_ + end_;
    }
    return fmt::format("{}\n[... {} bytes left out ...]\n{}", start_, size_ - 2 * half_,
                       std::string_view(end_).substr(end_.size() - half_));
}

Result<std::unique_ptr<Capture>> Capture::start(std::size_t limit, LineFilter filter) {
    constexpr const char* what = "cannot capture a test's output";
    std::array<int, 2> ends{};
    sys::Fd stop(::eventfd(0, EFD_CLOEXEC));
    if (!stop || ::pipe2(ends.data(), O_CLOEXEC) != 0) {
        return fail_errno(what);
    }
    try {
        return std::make_unique<Capture>(sys::Fd(ends[0]), sys::Fd(ends[1]), std::move(stop), limit,
                                         std::move(filter));
    } catch (const std::system_error& error) {
        return fail_errno(what, error.code().value());
    }
}

Capture::Capture(sys::Fd source, sys::Fd sink, sys::Fd stop, std::size_t limit, LineFilter filter)
    : source_(std::move(source)), sink_(std::move(sink)), stop_(std::move(stop)), excerpt_(limit),
      filter_(std::move(filter)), reader_([this] { drain(); }) {}

void Capture::filter_lines(std::string_view more) {
    constexpr std::size_t longest_line = 8192;
    constexpr std::size_t most_chosen = 64 << 20;
    while (filter_ && !more.empty()) {
        const std::size_t end = std::min(more.find('\n'), more.size());
        line_ += more.substr(0, end);
        line_.erase(0, line_.size() - std::min(line_.size(), longest_line));
        if (end == more.size()) {
            break;
        }
        if (chosen_.size() < most_chosen && filter_(line_)) {
            chosen_ += line_ + '\n';
        }
        line_.clear();
        more.remove_prefix(end + 1);
    }
}

void Capture::drain() {
    std::string block;
    for (bool last = false; !last;) {
        std::array<pollfd, 2> watched{{{source_.get(), POLLIN, 0}, {stop_.get(), POLLIN, 0}}};
        ::poll(watched.data(), watched.size(), -1);
        last = watched[1].revents != 0;
        int waiting = 0;
        if (::ioctl(source_.get(), FIONREAD, &waiting) == 0 && waiting > 0) {
            block.resize(static_cast<std::size_t>(waiting));
            const ssize_t size = ::read(source_.get(), block.data(), block.size());
            block.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
            excerpt_.add(block);
            filter_lines(block);
        }
    }
}

const Excerpt& Capture::finish() {
    if (reader_.joinable()) {
        ::eventfd_write(stop_.get(), 1);
        reader_.join();
    }
    return excerpt_;
}

std::string printable_lines(std::string_view output) {
    std::string text;
    while (!output.empty()) {
        const std::size_t end = std::min(output.find_first_of("\t\n"), output.size());
        const std::string_view separator = output.substr(end, 1);
        const bool crlf = separator == "\n" && end > 0 && output[end - 1] == '\r';
        text += sys::printable(output.substr(0, crlf ? end - 1 : end));
        text += separator;
        output.remove_prefix(end + separator.size());
    }
    return text;
}

} // namespace belljar::each
