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
    /// The sandbox or container that belljar finds itself in; empty if it knows of none.
    std::string surroundings;
    std::vector<Feature> features;
    /// What a run gets here; nothing if even one with no rules would be refused.
    std::optional<Outcome> run;
    /// Why a run with the policy would be refused, if one without would not. `run` is the latter.
    std::string refusal;
    /// A real run started, and then did not do what belljar promises.
    bool malfunctions = false;
};

/// Finds what a run in the caller's project gets, by building sandboxes there and running in one.
Checkup examine_host(const host::Caller& caller, const policy::Policy& policy);

} // namespace belljar::sandbox
