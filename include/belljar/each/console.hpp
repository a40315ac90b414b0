#pragma once

#include "belljar/each/finished.hpp"
#include "belljar/sys/duration.hpp"

namespace belljar::each {

/// Shows a run on stdout: a progress bar on a terminal, and a line for each test elsewhere.
class Console {
public:
    /// With `quiet`, only failures and the summary are shown.
    Console(std::size_t total, bool terminal, bool quiet);

    /// `details` are escaped lines to go beneath a failure's output.
    void show(std::string_view name, const Finished& finished, std::string_view details);
    /// Takes the bar off the screen until the next test ends.
    void make_room();
    void summarise(const std::vector<Finished>& results);

private:
    void draw_bar();

    std::size_t total_;
    bool has_bar_;
    bool quiet_;
    std::size_t done_ = 0;
    std::vector<std::string> failures_;
    bool bar_shown_ = false;
    sys::Clock::time_point started_ = sys::Clock::now();
    sys::Clock::time_point drawn_;
};

} // namespace belljar::each
