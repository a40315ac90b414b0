#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace belljar::plan {

enum class Backend { namespaces, landlock, none };

std::string_view name_of(Backend backend);

/// A file that the sandbox gets in its {lib} directory, readable and executable.
struct LibraryFile {
    std::string name;
    std::string_view content; ///< Outlives the run.
};

/// A variable that a verb adds after every rule of the policy. Besides the policy's placeholders,
/// the value may hold {lib}.
struct Addition {
    std::string name;
    std::string value;
    /// If not 0, a value that the variable already has is kept, after this separator.
    char separator = 0;
};

/// What a verb or flag asks of one sandbox, beyond the policy.
struct Options {
    std::optional<Backend> backend; ///< Unset: the best that this host gives.
    std::optional<bool> watch;      ///< False: the kernel alone enforces the paths.
    bool best_effort = false;
    bool keep = false;
    /// Every write that belljar.known could list is taken for known. It implies `shadow_project`.
    bool update_known = false;

    /// The project and the `write` paths are shadowed, but for outputs and the presets' caches.
    bool shadow_project = false;
    /// Absolute paths to hide. Ledgers and read-only paths stay, and so do their directories.
    std::vector<std::string> hide;
    /// Pass the caller's whole environment, but for the variables that name private directories.
    bool inherit = false;
    /// Directories through which a verb talks to the command: writes there are always real.
    std::vector<std::string> exchange;

    std::vector<LibraryFile> library;
    std::vector<Addition> additions;
};

} // namespace belljar::plan
