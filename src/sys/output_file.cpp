#include "belljar/sys/output_file.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <sys/stat.h>

#include <cstdio>

namespace belljar::sys {
namespace {

constexpr int most_links = 40;

/// Such a link stands for an open file and not for a name.
bool is_open_file(const std::string& path) {
    return path.starts_with("/proc/") || path.starts_with("/dev/fd/");
}

/// Follows links, so that replacing the file leaves them in place.
std::string final_name(std::string path) {
    for (int i = 0; i < most_links && !is_open_file(path); ++i) {
        const auto target = read_link(path);
        if (!target) {
            break;
        }
        path = join_path(parent_path(path), *target);
    }
    return path;
}

bool fill(const Fd& file, std::string_view content) {
    return file && write_all(file.get(), content).has_value();
}

} // namespace

Result<OutputFile> OutputFile::prepare(const std::string& path) {
    const std::string what = "cannot write " + path;
    const std::string name = final_name(path);
    struct stat status {};
    const bool exists = ::stat(name.c_str(), &status) == 0;
    if (!exists && errno != ENOENT) {
        return fail_errno(what);
    }
    if ((exists && S_ISDIR(status.st_mode)) || name.ends_with('/')) {
        return fail_errno(what, EISDIR);
    }
    const bool replace = !is_open_file(name) && (!exists || S_ISREG(status.st_mode));
    if ((replace && ::access(std::string(parent_path(name)).c_str(), W_OK | X_OK) != 0) ||
        ((exists || !replace) && ::access(name.c_str(), W_OK) != 0)) {
        return fail_errno(what);
    }
    return OutputFile(name, replace);
}

Result<> OutputFile::write(std::string_view content) const {
    const std::string what = "cannot write " + path_;
    if (!replace_) {
        const Fd file(::open(path_.c_str(), O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC));
        return fill(file, content) ? Result<>() : fail_errno(what);
    }
    const std::string draft =
        join_path(parent_path(path_), fmt::format(".belljar-{}.new", ::gettid()));
    ::unlink(draft.c_str());
    const Fd file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    // The new file takes the place of the old, so it takes its owner and mode.
    if (struct stat old{}; file && ::stat(path_.c_str(), &old) == 0) {
        std::ignore = ::fchown(file.get(), old.st_uid, old.st_gid);
        ::fchmod(file.get(), old.st_mode & ALLPERMS);
    }
    if (fill(file, content) && std::rename(draft.c_str(), path_.c_str()) == 0) {
        return {};
    }
    const int error = errno;
    ::unlink(draft.c_str());
    return fail_errno(what, error);
}

} // namespace belljar::sys
