#pragma once

#include "belljar/sandbox/outcome.hpp"

namespace belljar::report {

struct Read {
    std::string name;
    std::string state; ///< "passed", "withheld", "set" or "unset".
    std::string program;
    std::optional<std::string> location;
    std::optional<std::string> test;
};

/// A place where the whole environment was copied.
struct Copy {
    std::string program;
    std::optional<std::string> location;
    std::optional<std::string> test;
};

struct Unobserved {
    std::string program;
    std::string reason;
};

struct Write {
    std::string path;
    std::optional<std::string> test;
};

struct Audit {
    std::vector<Read> reads;
    std::vector<Copy> copies;
    std::vector<Unobserved> unobserved;
    std::vector<Write> writes;
};

struct Test {
    std::string name;
    std::string outcome;
    double seconds = 0;
};

struct Culprit {
    std::string kind; ///< "variable" or "condition".
    std::string name;
    std::string detail;
    std::string replay;
};

struct Diagnosis {
    std::string verdict = "inconclusive"; ///< Or "found", "none".
    std::uint64_t runs = 0;
    std::vector<Culprit> culprits;
};

/// What --report writes. A verb's own part is there for every outcome of that verb.
struct Report {
    plan::Backend backend = plan::Backend::none;
    sandbox::Status outcome = sandbox::Status::error;
    int exit_code = sandbox::exit_status::refused;
    std::optional<int> command_status;
    std::optional<std::string> error;
    std::vector<std::string> gaps;
    std::vector<watch::Attempt> blocked;

    std::optional<Audit> audit;
    std::optional<std::vector<Test>> tests;
    std::optional<Diagnosis> diagnosis;

    /// Adds a gap, unless it is there already.
    void add_gap(const std::string& gap);
    /// Adds those of the notes that are gaps.
    void add(const Notes& notes);
    /// Adds one sandbox's backend, gaps and blocked writes.
    void add(const sandbox::Outcome& run);
    /// As add(), for a verb whose outcome and statuses are that one sandbox's.
    void conclude(const sandbox::Outcome& run);
};

std::string to_json(const Report& report);

} // namespace belljar::report
