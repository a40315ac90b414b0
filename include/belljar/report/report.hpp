#pragma once

#include "belljar/sandbox/outcome.hpp"

namespace belljar::report {

/// What the policy does with a variable that was read, in the order in which reads are listed.
enum class ReadState {
    withheld,
    mentioned, ///< A script that ran names it, and the audit cannot tell whether it was read.
    passed,
    set,
    unset,
};

enum class TestStatus { passed, skipped, failed, ledger_write, timeout, error, cancelled };

enum class CulpritKind { variable, file, condition, test, stream };

/// What `why` or `shake` came to. The values are their exit statuses.
enum class Conclusion { none = 0, found = 1, inconclusive = 2 };

// These give the words of the JSON report.
std::string_view name_of(ReadState state);
std::string_view name_of(TestStatus status);
std::string_view name_of(CulpritKind kind);
std::string_view name_of(Conclusion conclusion);

struct Read {
    std::string name;
    ReadState state = ReadState::unset;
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

struct WrittenPath {
    std::string path;
    std::optional<std::string> test;
};

/// A personal file that was read or run, or an outside address that was reached.
struct Dependency {
    std::string target;
    std::string program;
    std::optional<std::string> test;
};

struct Audit {
    std::vector<Read> reads;
    std::vector<Copy> copies;
    std::vector<Unobserved> unobserved;
    std::vector<WrittenPath> writes;
    std::vector<Dependency> files;
    std::vector<Dependency> connections;
    std::vector<Dependency> programs; ///< From outside the system's directories and the project.
};

struct Test {
    std::string name;
    TestStatus outcome = TestStatus::cancelled;
    double seconds = 0;
};

struct Culprit {
    CulpritKind kind = CulpritKind::variable;
    std::string name;
    std::string detail;
    std::string replay;
    std::vector<std::string> victims;   ///< The tests that it makes fail, where that is known.
    std::vector<std::string> polluters; ///< The tests that do so by running before them.
};

struct Diagnosis {
    Conclusion conclusion = Conclusion::inconclusive;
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
    std::vector<watch::Attempt> discarded;
    watch::KnownChanges known; ///< Not written; settle_known() acts on it.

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
