#pragma once

#include "belljar/each/suite.hpp"
#include "belljar/report/report.hpp"
#include "belljar/sys/output_file.hpp"

namespace belljar::each {

struct Settings {
    unsigned workers = 0; ///< 0: one for each CPU.
    bool by_file = false;
    std::optional<std::string> from;
    Shard shard;
    bool list = false;
    bool quiet = false;
    std::optional<sys::OutputFile> junit;
    /// `belljar run` and the flags that give a sandbox like this run's.
    std::vector<std::string> launcher;
};

/// All of `belljar each`: finds the tests, runs or lists them, and fills in `report`.
/// If an interrupt stopped it, sys::Interrupts::pending() says which.
Result<> run(sandbox::Request request, const Settings& settings, report::Report& report);

} // namespace belljar::each
