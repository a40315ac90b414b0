#include "belljar/host/disk.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <sys/stat.h>

#include <algorithm>

namespace belljar::host {
namespace {

constexpr std::size_t most_links = 40;
constexpr std::size_t small_file = 65536;

FileType type_of(mode_t mode) {
    switch (mode & S_IFMT) {
    case S_IFDIR: return FileType::directory;
    case S_IFREG: return FileType::regular;
    case S_IFLNK: return FileType::link;
    case S_IFIFO:
    case S_IFSOCK: return FileType::channel;
    default: return FileType::device;
    }
}

void describe(Resolved& file, const struct stat& status) {
    file.type = type_of(status.st_mode);
    file.mode = status.st_mode & ALLPERMS;
    file.owner = status.st_uid;
    file.group = status.st_gid;
    file.device = status.st_dev;
}

/// One walk by the kernel settles the usual case, a path with no links in it.
std::optional<Resolved> resolve_without_links(const std::string& path) {
    if (path.find("/..") != std::string::npos) {
        return std::nullopt;
    }
    const sys::Fd opened = sys::open_without_links(AT_FDCWD, path.c_str());
    if (!opened && errno != ENOENT) {
        return std::nullopt;
    }
    Resolved file{sys::normal_path(path)};
    struct stat status {};
    if (opened && ::fstat(opened.get(), &status) == 0) {
        describe(file, status);
    }
    return file.type == FileType::link ? std::nullopt : std::optional(std::move(file));
}

Resolved resolve_by_steps(std::string path) {
    Resolved file{"/"};
    std::string_view rest = path;
    for (std::string_view name; !(name = sys::next_component(rest)).empty();) {
        std::string next = sys::normal_path(sys::join_path(file.path, name));
        const auto target = file.links.size() < most_links ? sys::read_link(next) : std::nullopt;
        if (target) {
            file.links.push_back({next, *target});
            path = fmt::format("{}{}", *target, rest);
            rest = path;
            next = target->starts_with('/') ? "/" : file.path;
        }
        file.path = std::move(next);
    }
    struct stat status {};
    if (::stat(file.path.c_str(), &status) == 0) {
        describe(file, status);
    }
    return file;
}

/// The mount table spells white space and backslashes as \NNN in octal.
std::string unescape(std::string_view field) {
    std::string path;
    for (std::size_t i = 0; i < field.size(); ++i) {
        if (field[i] == '\\' && i + 3 < field.size()) {
            path += static_cast<char>((field[i + 1] - '0') * 64 + (field[i + 2] - '0') * 8 +
                                      (field[i + 3] - '0'));
            i += 3;
        } else {
            path += field[i];
        }
    }
    return path;
}

class RealDisk : public Disk {
public:
    Resolved resolve(const std::string& path) const override {
        auto file = resolve_without_links(path);
        return file ? std::move(*file) : resolve_by_steps(path);
    }

    std::vector<std::string> list(const std::string& directory) const override {
        auto names = sys::list_directory(directory);
        std::sort(names.begin(), names.end());
        return names;
    }

    std::optional<std::string> read(const std::string& path) const override {
        if (resolve(path).type != FileType::regular) {
            return std::nullopt;
        }
        auto content = sys::read_file(path, small_file);
        return content ? std::optional(std::move(*content)) : std::nullopt;
    }

    bool can_execute(const std::string& path) const override {
        return ::access(path.c_str(), X_OK) == 0;
    }

    bool walk(const std::string& directory, const sys::Visitor& visit) const override {
        return sys::walk(directory, visit);
    }

    std::vector<std::string> mounts_beneath(const std::string& directory) const override {
        std::vector<std::string> mounts;
        const std::string table = sys::read_file("/proc/self/mounts").value_or("");
        for (std::string_view line : sys::split(table, '\n')) {
            line.remove_prefix(std::min(line.size(), line.find(' ') + 1));
            std::string path = unescape(line.substr(0, line.find(' ')));
            if (path != directory && sys::is_within(path, directory)) {
                mounts.push_back(std::move(path));
            }
        }
        return mounts;
    }
};

} // namespace

const Disk& real_disk() {
    static const RealDisk disk;
    return disk;
}

} // namespace belljar::host
