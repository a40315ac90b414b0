#pragma once

#include "belljar/report/report.hpp"

// What a reviewer should see of a run, whichever verb made it.
namespace belljar::report {

/// The text in it is raw; whoever prints it escapes it.
struct Finding {
    enum class Level { notice, warning, error };

    Level level = Level::error;
    std::string title; ///< A test's name, or what was found.
    std::string file;  ///< Relative to the project, or absolute; empty if it is not known.
    std::uint32_t line = 0;
    std::vector<std::string> details;
};

/// One for each test whose writes or connections fail the run.
std::vector<Finding> offences(const Report& report, const std::string& project);

/// Those, and then failed tests, belljar's own error, and what only warns.
std::vector<Finding> findings(const Report& report, const std::string& project);

} // namespace belljar::report
