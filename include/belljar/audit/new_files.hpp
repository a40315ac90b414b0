#pragma once

#include "belljar/sys/result.hpp"

#include <functional>
#include <optional>
#include <set>
#include <vector>

namespace belljar::audit {

/// A name that a run made in a directory that was there before. It stands for all beneath it.
struct NewFile {
    std::string path;
    std::optional<std::string> test;
};

/// Collects the names that a run makes in the project.
class NewFiles {
public:
    explicit NewFiles(std::string project) : project_(std::move(project)) {}

    /// Takes what watch::Observers::write is given. The run must write to the real disk.
    void add(const std::string& path, const std::function<std::optional<std::string>()>& test);

    /// In the order in which they were made.
    const std::vector<NewFile>& all() const { return files_; }

private:
    std::string project_;
    std::vector<NewFile> files_;
    std::set<std::string, std::less<>> paths_;
};

/// Moves `path`, which is in `project`, to the same place beneath `directory`.
Result<> move_out(const std::string& path, const std::string& project,
                  const std::string& directory);

} // namespace belljar::audit
