#pragma once

#include "belljar/sandbox/run.hpp"

#include <set>

namespace belljar::conditions {

/// Tells the user's own files in HOME from the project, toolchains and caches.
class HomeFiles {
public:
    HomeFiles(const policy::Policy& policy, const host::Caller& caller);

    /// `path` is absolute, with no links in it.
    bool is_personal(std::string_view path) const;

    struct Listing {
        /// Absolute and sorted. A directory stands for its contents where they did not fit.
        std::vector<std::string> entries;
        /// Those that hold some of `entries`, and nothing else.
        std::set<std::string> whole_directories;
    };

    /// Lists HOME breadth first, dot directories before others, up to about `most` entries.
    Listing list(std::size_t most) const;

    /// What list() leaves out and is not the project: toolchains, caches, and the links to
    /// directories at the top of HOME and of ~/.config.
    std::vector<std::string> others() const;

    /// `path` with a ~ in place of HOME, if it is in there.
    std::string with_tilde(const std::string& path) const;

private:
    void exclude(const std::string& path);
    bool holds_excluded(const std::string& directory) const;

    std::string home_; ///< With no links in it; empty if there is none.
    std::string project_;
    std::set<std::string, std::less<>> excluded_;
};

} // namespace belljar::conditions
