#pragma once

#include "belljar/sys/files.hpp"

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace belljar::host {

enum class FileType { missing, directory, regular, link, channel, device };

struct Link {
    std::string path;
    std::string target;
};

/// Where a path leads. The part of it that does not exist is taken as written.
struct Resolved {
    std::string path; ///< Normal, with no links in it.
    FileType type = FileType::missing;
    mode_t mode = 0;
    uid_t owner = 0;
    gid_t group = 0;
    std::vector<Link> links; ///< Those that were followed on the way.
    dev_t device = 0;

    bool exists() const { return type != FileType::missing; }
    bool is_directory() const { return type == FileType::directory; }
};

/// What planning needs to know of the file system. Tests put a made-up one behind it.
class Disk {
public:
    virtual ~Disk() = default;

    /// `path` is absolute.
    virtual Resolved resolve(const std::string& path) const = 0;
    virtual std::vector<std::string> list(const std::string& directory) const = 0;
    /// The content of a small regular file.
    virtual std::optional<std::string> read(const std::string& path) const = 0;
    virtual bool can_execute(const std::string& path) const = 0;
    /// As sys::walk.
    virtual bool walk(const std::string& directory, const sys::Visitor& visit) const = 0;
    /// The mount points strictly beneath `directory`.
    virtual std::vector<std::string> mounts_beneath(const std::string& directory) const = 0;
};

const Disk& real_disk();

} // namespace belljar::host
