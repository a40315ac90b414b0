#pragma once

#include "belljar/sandbox/run.hpp"

namespace belljar::sandbox {

struct Feature {
    std::string name;
    bool works = false;
    std::string detail;
    std::string remedy; ///< If it does not work. May be several lines, or empty.
};

struct Checkup {
    std::vector<Feature> features;
    /// What a run with no rules gets here; nothing if it would be refused.
    std::optional<Outcome> plain_run;
};

/// Finds what this host can enforce by building sandboxes on it.
Checkup examine_host(const host::Caller& caller);

} // namespace belljar::sandbox
