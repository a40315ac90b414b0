#pragma once

#include "belljar/sys/duration.hpp"
#include "belljar/sys/notes.hpp"

#include <memory>
#include <optional>
#include <span>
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

enum class PathClass {
    write,
    private_,
    read_only,
    protect,
    show,   ///< Is there in an empty HOME: a file as a copy, a directory read-only.
    hide,   ///< Looks absent.
    output, ///< Is writable, unless git tracks it.
};

/// As written. A leading ~ or {cache}, ${VAR} and globs are expanded by the plan.
struct PathRule {
    PathClass kind = PathClass::protect;
    std::string text;
    std::string base; ///< The absolute directory that a relative path starts from.
    Origin origin;
    bool personal = false; ///< From the user's own list of ledgers, which nothing relaxes.
};

/// A file that a preset gives to a tool. It is a link if the command can see the original, and
/// else holds the text, if there is one.
struct ToolFile {
    std::string path;     ///< It starts with {run}, or counts only in an empty HOME.
    std::string original; ///< Absolute, or empty.
    std::optional<std::string> text;
};

/// The folder of another policy, which protects it as its own project.
struct OtherProject {
    std::string directory;
    Origin origin;
    std::vector<PathRule> paths; ///< What that policy lets tests write.
};

/// An entry of `run.connect`.
struct Address {
    /// A host's name or IP address without brackets; a socket's absolute path; or @NAME for an
    /// abstract socket.
    std::string host;
    std::uint16_t port = 0; ///< 0: any.
    Origin origin;
};

/// A line of belljar.known.
struct KnownWrite {
    std::string test; ///< Empty for a write that no test is named for.
    /// Relative to the project, or starting with / or ~/; or an address. It may be a glob.
    std::string path;

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the defaulted comparison.
    auto operator<=>(const KnownWrite&) const = default;
};

/// The entries of belljar.known. There may be many, so copies share them.
class KnownList {
public:
    KnownList() = default;
    explicit KnownList(std::vector<KnownWrite> entries);

    std::span<const KnownWrite> all() const;
    std::span<const KnownWrite> of(const std::string& test) const;

private:
    std::shared_ptr<const std::vector<KnownWrite>> entries_; ///< Sorted by test.
};

enum class Home { private_, read_only, empty };
enum class Project { write, protect };
enum class Network { host, private_, listed };
enum class OnLedgerWrite { fail, warn };
enum class OnDiscardedWrite { note, fail };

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
    Notes notes; ///< What loading it has to tell the user.
    /// The enclosing and nested policy files whose ledgers are in `paths`; absolute.
    std::vector<std::string> other_files;
    std::vector<OtherProject> other_projects;
    /// Whether a policy file deeper in the project counts once a write enters its directory.
    bool finds_nested = false;
    std::vector<std::string> links; ///< The symbolic links near the top of the checkout; absolute.

    /// Only the loader reads this: false stands for other defaults of four keys.
    Choice<bool> strict{true, {}};

    std::vector<NameRule> pass;
    std::vector<NameRule> require;
    std::vector<Setting> set;
    std::vector<Setting> prefixes; ///< From presets: words that go before a variable's value.
    std::vector<NameRule> unset;   ///< From --unset: left out whatever passes or sets it.

    std::vector<PathRule> paths;
    Choice<Home> home{Home::empty, {}};
    Choice<Project> project_access{Project::protect, {}};
    std::string known_file; ///< Absolute; it need not exist. Empty under --no-policy.
    KnownList known;

    Choice<Network> network{Network::listed, {}};
    std::vector<Address> connect;
    Choice<std::optional<sys::Duration>> timeout;
    Choice<OnLedgerWrite> on_ledger_write;
    Choice<OnDiscardedWrite> on_discarded_write;
    Choice<bool> pytest_plugin{true, {}};
    Choice<bool> per_test{true, {}};
    Choice<bool> runner_hooks{true, {}};
    Choice<bool> wrap_pytest;
    /// Whether programs get belljar's library, which among other things retries after EINTR.
    Choice<bool> retry_interrupted{true, {}};

    std::vector<NameRule> audit_ignore;
    std::vector<ToolFile> tool_files;
};

} // namespace belljar::policy
