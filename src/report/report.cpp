#include "belljar/report/report.hpp"

#include <algorithm>

namespace belljar::report {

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
    blocked.insert(blocked.end(), run.blocked.begin(), run.blocked.end());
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
