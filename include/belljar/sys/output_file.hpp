#pragma once

#include "belljar/sys/result.hpp"

namespace belljar::sys {

/// A file that is written whole or not at all. Pipes and devices are written directly.
class OutputFile {
public:
    /// Fails now if the file, an absolute path, could not be written later. Leaves nothing on disk.
    static Result<OutputFile> prepare(const std::string& path);

    Result<> write(std::string_view content) const;

private:
    OutputFile(std::string path, bool replace) : path_(std::move(path)), replace_(replace) {}

    std::string path_;
    bool replace_;
};

} // namespace belljar::sys
