#pragma once

#include <string>

namespace belljar::diagnose {

/// Tells of each trial on stderr: in one line that is redrawn on a terminal, else a line for each.
class Progress {
public:
    explicit Progress(bool quiet);

    void begin(std::string trial);
    /// With no result, the trial did not start, and nothing is left of it.
    void end(std::string_view result);

private:
    enum class Style { none, lines, redrawn };

    Style style_ = Style::none;
    std::string trial_;
};

} // namespace belljar::diagnose
