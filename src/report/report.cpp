#include "belljar/report/report.hpp"

#include <algorithm>

namespace belljar::report {

void Report::add_gaps(const std::vector<std::string>& more) {
    for (const std::string& gap : more) {
        if (std::find(gaps.begin(), gaps.end(), gap) == gaps.end()) {
            gaps.push_back(gap);
        }
    }
}

void Report::add(const sandbox::Outcome& run) {
    backend = run.backend;
    add_gaps(run.gaps);
    blocked.insert(blocked.end(), run.blocked.begin(), run.blocked.end());
}

void Report::conclude(const sandbox::Outcome& run) {
    add(run);
    outcome = run.name();
    exit_code = run.exit_code();
    if (run.ending != sandbox::Ending::not_executed) {
        command_status = run.status;
    }
}

} // namespace belljar::report
