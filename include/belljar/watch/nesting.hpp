#pragma once

#include "belljar/plan/restrictions.hpp"
#include "belljar/watch/tally.hpp"

// What passes between a nested belljar and the supervisor of the run around it.
namespace belljar::watch {

/// The TMPDIR of the belljar whose supervisor is watching this process; or empty.
std::string outer_temporary_directory();

struct Handover {
    std::string token; ///< Names the nested run.
    plan::Restrictions rules;
    std::optional<std::string> test;
};

std::string encode(const Handover& handover);
std::optional<Handover> decode_handover(std::string_view message);

std::string encode(const Findings& findings);

/// Takes back from the supervisor what the rules handed over under `token` have blocked.
Findings fetch_findings(const std::string& token);

} // namespace belljar::watch
