#pragma once

#include "belljar/sys/fd.hpp"
#include "belljar/sys/result.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <thread>

namespace belljar::each {

/// The start and the end of a text of any length.
class Excerpt {
public:
    /// Keeps `limit` bytes in all.
    explicit Excerpt(std::size_t limit) : half_(limit / 2) {}

    void add(std::string_view more);
    bool whole() const { return size_ <= 2 * half_; }
    /// With a line that says how much is left out, if anything is.
    std::string text() const;

private:
    std::size_t half_;
    std::uint64_t size_ = 0;
    std::string start_;
    std::string end_;
};

/// Takes a command's output through a pipe. A file would grow without bound, and a command that
/// opens /dev/stdout would truncate it.
class Capture {
public:
    /// Chooses lines to keep, however much output there is. It sees only the end of a long line.
    using LineFilter = std::function<bool(std::string_view)>;

    static Result<std::unique_ptr<Capture>> start(std::size_t limit, LineFilter filter = {});

    Capture(sys::Fd source, sys::Fd sink, sys::Fd stop, std::size_t limit, LineFilter filter);
    Capture(const Capture&) = delete;
    Capture& operator=(const Capture&) = delete;
    ~Capture() { finish(); }

    int fd() const { return sink_.get(); }

    /// What has been written by now. It does not wait for other holders of the pipe.
    const Excerpt& finish();
    /// After finish().
    const std::string& chosen_lines() const { return chosen_; }

private:
    void drain();
    void filter_lines(std::string_view more);

    sys::Fd source_;
    sys::Fd sink_;
    sys::Fd stop_;
    Excerpt excerpt_;
    LineFilter filter_;
    std::string line_; ///< The one that has not ended yet.
    std::string chosen_;
    std::thread reader_;
};

/// Lines that are safe on a terminal and in XML: tabs stay, CRLF becomes LF, and other control
/// characters and stray bytes are spelled out.
std::string printable_lines(std::string_view output);

} // namespace belljar::each
