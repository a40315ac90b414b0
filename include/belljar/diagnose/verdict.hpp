#pragma once

#include "belljar/diagnose/inquiry.hpp"
#include "belljar/diagnose/trials.hpp"

namespace belljar::diagnose {

/// What a verb has to say beside the findings.
struct Verdict {
    std::vector<std::string> table; ///< Lines that come first.
    /// Why finding nothing would prove nothing. Empty if it would.
    std::string doubt;
    std::vector<std::string> hints; ///< Lines that follow the doubt.
    std::vector<std::string> gaps;  ///< What was not searched.
    std::string all_clear;          ///< The line for no finding and no doubt.
    /// Whether the report calls a polluter a `test`, or puts it under the condition `order`.
    bool names_tests = false;
};

/// Prints the findings, each with its cure and replay, and settles the report.
Result<> conclude(Trials& trials, const Inquiry& inquiry, Verdict verdict, report::Report& report);

} // namespace belljar::diagnose
