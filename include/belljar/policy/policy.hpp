#pragma once

#include "belljar/sys/duration.hpp"

#include <optional>
#include <string>
#include <vector>

namespace belljar::policy {

/// Where rules come from, weakest first.
enum class Layer { built_in, preset, file, flag };

struct Origin {
    Layer layer = Layer::built_in;
    /// As users read it: "belljar.toml:4", "preset go:7", "--protect", "default".
    std::string text = "default";
};

/// A variable's name. Where patterns are allowed, `*` and `?` are wildcards.
struct NameRule {
    std::string name;
    Origin origin;
};

/// The value may hold {tmp}, {state}, {project}, {home} and {cache}, the caller's cache directory.
/// All other text, other braces too, is taken as it is.
struct Setting {
    std::string name;
    std::string value;
    Origin origin;
};

enum class PathClass { write, private_, read_only, protect };

/// As written. A leading ~ or {cache}, ${VAR} and globs are expanded by the plan.
struct PathRule {
    PathClass kind = PathClass::protect;
    std::string text;
    std::string base; ///< The absolute directory that a relative path starts from.
    Origin origin;
};

enum class Home { private_, read_only, empty };
enum class Network { host, private_ };
enum class OnLedgerWrite { fail, warn };

/// A key with one value; the strongest layer that gives it wins.
template <class T> struct Choice {
    T value{};
    Origin origin;
};

/// Presets, the policy file, its profiles, the user's own list and the flags, merged in that order.
struct Policy {
    std::string file;    ///< Absolute; empty if there is no policy file.
    std::string project; ///< Absolute, with no links in it.
    std::string git_top; ///< The git top level at or above the working directory, or empty.
    bool project_inferred = true; ///< False if a policy file's directory decided it.
    std::vector<std::string> presets;

    std::vector<NameRule> pass;
    std::vector<NameRule> require;
    std::vector<Setting> set;
    std::vector<NameRule> unset; ///< From --unset: left out whatever passes or sets it.

    std::vector<PathRule> paths;
    Choice<Home> home;

    Choice<Network> network;
    Choice<std::optional<sys::Duration>> timeout;
    Choice<OnLedgerWrite> on_ledger_write;
    Choice<bool> pytest_plugin{true, {}};

    std::vector<NameRule> audit_ignore;
};

} // namespace belljar::policy
