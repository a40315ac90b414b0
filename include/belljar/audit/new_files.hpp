#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace belljar::audit {

/// A name that a run made in a directory that was there before. It stands for all beneath it.
struct NewFile {
    std::string path;
    std::optional<std::string> test;
    bool removed = false; ///< The run took it away again.
};

/// Collects the names that a run makes in a shadowed project.
class NewFiles {
public:
    explicit NewFiles(std::string project) : project_(std::move(project)) {}

    /// Takes what watch::Observers::write is given.
    void add(const std::string& path, std::string_view operation,
             const std::function<std::optional<std::string>()>& test);

    /// In the order in which they were made.
    const std::vector<NewFile>& all() const { return files_; }
    /// Whether the path is one of them, or lies in one.
    bool has(std::string_view path) const;

private:
    std::string project_;
    std::vector<NewFile> files_;
    std::map<std::string, std::size_t, std::less<>> index_;
};

} // namespace belljar::audit
