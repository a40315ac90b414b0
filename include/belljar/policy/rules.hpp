#pragma once

#include "belljar/host/caller.hpp"
#include "belljar/policy/document.hpp"
#include "belljar/policy/policy.hpp"

// Every source of rules is read straight into one Policy, weakest first: a list grows, and a single
// value is replaced. So a key needs nothing but its row in the table of rules.cpp.
namespace belljar::policy {

/// Where some rules are written.
struct Source {
    std::string name; ///< For origins and messages: "belljar.toml", "preset go", "--protect".
    Layer layer = Layer::file;
    std::string base; ///< Where its relative paths start.
    const host::Caller& caller;
};

/// Adds the rules of a document, or of one of its profiles. Profiles within it are only checked.
Result<> read_rules(const Source& source, const Node& table, Policy& policy);

/// Adds the value of one key, such as "read_only", which a flag may have given.
Result<> read_key(const Source& source, std::string_view key, const Node& value, Policy& policy);

/// Once every source has been read: gives `strict = false` its meaning.
void apply_strict(Policy& policy);

/// The rules of a text by itself.
Result<Policy> read_policy(const Source& source, std::string_view text);

/// As read_policy(), for the user's own list: nothing but `paths.protect`, and no relative path.
Result<Policy> read_protect_list(const Source& source, std::string_view text);

} // namespace belljar::policy
