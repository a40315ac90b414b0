#pragma once

#include "belljar/policy/policy.hpp"

namespace belljar::policy {

/// A text in the policy format, and where it is from.
struct Source {
    std::string_view text;
    std::string name; ///< For origins and messages: "belljar.toml", "preset go".
    Layer layer = Layer::file;
    std::string base; ///< Where its relative paths start.
};

/// What one table of rules says. Choices that it does not make keep the built-in layer.
struct Rules {
    Policy policy;
    bool names_presets = false; ///< It has the key, if only as an empty list.
};

struct Profile {
    std::string name;
    Rules rules;
};

struct PolicyText {
    Rules rules;
    std::vector<Profile> profiles;
};

/// Checks every key and entry, those of profiles too.
Result<PolicyText> read_policy(const Source& source);

/// As read_policy(), for the user's own list: nothing but `paths.protect`, and no relative path.
Result<Policy> read_protect_list(const Source& source);

/// The value of `run.network` or --network.
Result<Network> parse_network(std::string_view word);

/// Adds the rules of `stronger` to `policy`.
void merge(Policy& policy, Policy stronger);

} // namespace belljar::policy
