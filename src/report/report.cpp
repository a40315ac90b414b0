#include "belljar/report/report.hpp"

#include <algorithm>
#include <array>

namespace belljar::report {

std::string_view name_of(ReadState state) {
    constexpr std::array names{"withheld", "mentioned", "passed", "set", "unset"};
    return names.at(static_cast<std::size_t>(state));
}

std::string_view name_of(TestStatus status) {
    constexpr std::array names{"passed",  "skipped", "failed",   "ledger-write",
                               "timeout", "error",   "cancelled"};
    return names.at(static_cast<std::size_t>(status));
}

std::string_view name_of(CulpritKind kind) {
    constexpr std::array names{"variable", "file", "condition", "test", "stream"};
    return names.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(Conclusion conclusion) {
    constexpr std::array names{"none", "found", "inconclusive"};
    return names.at(static_cast<std::size_t>(conclusion));
}

void Report::add_gap(const std::string& gap) {
    if (std::ranges::find(gaps, gap) == gaps.end()) {
        gaps.push_back(gap);
    }
}

void Report::add(const Notes& notes) {
    for (const Note& note : notes) {
        if (note.is_gap()) {
            add_gap(note.text);
        }
    }
}

void Report::add(const sandbox::Outcome& run) {
    backend = run.backend;
    add(run.notes);
    const auto extend = [](auto& list, const auto& more) {
        list.insert(list.end(), more.begin(), more.end());
    };
    extend(blocked, run.blocked);
    extend(known.added, run.known.added);
    extend(known.met, run.known.met);
    // A test that failed, or was stopped, may not have got as far as its writes.
    if (run.status == 0) {
        extend(known.missed, run.known.missed);
    }
    // Trials would each repeat them.
    if (!diagnosis) {
        extend(discarded, run.discarded);
    }
}

void Report::conclude(const sandbox::Outcome& run) {
    add(run);
    outcome = run.result();
    exit_code = run.exit_code();
    if (run.ending != sandbox::Ending::not_executed) {
        command_status = run.status;
    }
}

} // namespace belljar::report
