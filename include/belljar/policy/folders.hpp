#pragma once

#include "belljar/policy/policy.hpp"

#include <bitset>

// A look around a checkout, for toolchains, other policies and links, that costs the same however
// large the checkout is.
namespace belljar::policy {

inline constexpr std::size_t max_folder_depth = 2;
inline constexpr std::size_t max_folders = 48;
inline constexpr std::size_t max_links = 256;

class Folder {
public:
    /// Reads at most `bytes` of the directory's entries.
    Folder(std::string path, std::size_t bytes);

    const std::string& path() const { return path_; }
    /// A leading * stands for any start, among the entries that were read.
    bool has(std::string_view name) const;

    /// The names of those that are worth a look, sorted.
    const std::vector<std::string>& subfolders() const { return subfolders_; }
    /// The names of its symbolic links.
    const std::vector<std::string>& links() const { return links_; }

private:
    std::string path_;
    std::string names_ = "/";  ///< Each stands between slashes.
    std::bitset<256> endings_; ///< A hash of each one's last letters, which spares most searches.
    std::vector<std::string> subfolders_;
    std::vector<std::string> links_;
    bool complete_ = false; ///< `names_` has them all.
};

/// Whether a folder of this name is hidden, or holds dependencies.
bool is_skipped_folder(std::string_view name);

/// Nearest first and up to the limits, the folders beneath the project and those beneath `top`,
/// which is the project or above it. Then all that are on the way from `top` down to `directory`.
std::vector<Folder> survey(const std::string& top, const std::string& project,
                           const std::string& directory);

} // namespace belljar::policy
