#pragma once

#include "belljar/policy/policy.hpp"

#include <map>

namespace belljar::policy {

/// `text` as a TOML string, quotes included. Bytes that are not UTF-8, which TOML cannot hold,
/// become `?`, the wildcard that matches them.
std::string toml_quote(std::string_view text);

/// `name` as a key of TOML, in quotes if it needs them.
std::string toml_key(const std::string& name);

/// The text of a path rule that matches just this path: no wildcard or ${VAR} in it takes effect.
std::string escape_glob(std::string_view path);

struct DraftEntry {
    std::string text;
    std::string comment; ///< Shown beside it. Any text is safe here.
    bool active = false; ///< False: written as a comment, for the user to decide on.
};

/// What `belljar init` writes. A list with no entries shows a commented example.
struct Draft {
    std::vector<std::string> notes;   ///< Comment lines for the top of the file.
    std::vector<std::string> presets; ///< Those that are in use.
    bool lists_presets = false;       ///< Detection alone would not give them.
    /// By the key, such as "private".
    std::map<std::string, std::vector<DraftEntry>> lists;
    /// Whole lines, by their table, such as "run".
    std::map<std::string, std::string> lines;
};

/// The commented text of a policy file.
std::string render_draft(const Draft& draft);

/// Only what the draft would add to a policy; empty if that is nothing.
std::string render_additions(const Draft& draft);

/// Where a new policy file for this project goes. Fails if the project has one already.
Result<std::string> new_policy_path(const Policy& policy);

/// Makes the file whole or not at all, and never in place of anything.
Result<> create_policy_file(const std::string& path, std::string_view text);

} // namespace belljar::policy
