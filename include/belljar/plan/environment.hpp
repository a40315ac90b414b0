#pragma once

#include "belljar/host/caller.hpp"
#include "belljar/plan/options.hpp"
#include "belljar/policy/policy.hpp"

#include <array>

namespace belljar::plan {

struct Variable {
    std::string value;
    bool inherited = false; ///< The value is the caller's, so it must never be printed.
    std::string origin;
};

using Variables = std::map<std::string, Variable, std::less<>>;

/// Starts the name of private directories that are neither removed nor swept.
inline constexpr const char* kept_prefix = "kept-";

/// An empty HOME starts with these. Programs take them for granted, and some give no path at all
/// for one that is missing.
inline constexpr std::array<std::string_view, 5> usual_in_home{".cache", ".config", ".local",
                                                               ".local/share", ".local/state"};

/// The directories that each sandbox gets for itself.
struct PrivateDirectories {
    std::string root;

    /// Short, because a socket's whole path must fit in 107 bytes.
    std::string tmp() const { return root + "/t"; }
    std::string state() const { return root + "/state"; }
    std::string runtime() const { return root + "/run"; }
    std::string cache() const { return root + "/cache"; }
    std::string lib() const { return root + "/lib"; }
    std::string home() const { return root + "/home"; }
    std::string empty() const { return root + "/empty"; }
    std::string shadow() const { return root + "/shadow"; }
};

/// What the rest of the plan means for the environment.
struct Surroundings {
    PrivateDirectories directories;
    bool terminal = false;      ///< Output goes to a terminal.
    bool private_cache = false; ///< HOME cannot take writes, so XDG_CACHE_HOME points elsewhere.
    bool private_home = false;  ///< HOME is to be empty and cannot be covered, so it does too.
};

/// The command's environment, built from empty. Fails if a required variable is unset.
Result<Variables> make_environment(const policy::Policy& policy, const host::Caller& caller,
                                   const Options& options, const Surroundings& surroundings);

/// Fails if `connect` lists a service, and a variable that steers tests within it is withheld
/// without the policy's saying so: they could fall back to a database that holds real data.
Result<> check_services(const policy::Policy& policy, const host::Caller& caller,
                        const Variables& variables);

/// The descriptors of the pipe that make names in MAKEFLAGS, if the policy passes that.
std::vector<int> jobserver_fds(const Variables& environment);
/// The FIFO that make 4.4 and later name there instead; or empty.
std::string jobserver_fifo(const Variables& environment);

/// The names of the caller's variables that are not in `variables`.
std::vector<std::string> withheld(const host::Caller& caller, const Variables& variables);

/// Whether `name` fits a pattern of `pass` or `audit.ignore`.
bool name_matches(const std::string& pattern, const std::string& name);

} // namespace belljar::plan
