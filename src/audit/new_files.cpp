#include "belljar/audit/new_files.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <sys/stat.h>

#include <filesystem>

namespace belljar::audit {

void NewFiles::add(const std::string& path,
                   const std::function<std::optional<std::string>()>& test) {
    if (!sys::is_within(path, project_)) {
        return;
    }
    for (std::string_view above = path; above != project_; above = sys::parent_path(above)) {
        if (paths_.contains(above)) {
            return;
        }
    }
    // The call has yet to happen, and without a parent it will fail.
    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0 && errno == ENOENT &&
        ::lstat(std::string(sys::parent_path(path)).c_str(), &status) == 0) {
        paths_.insert(path);
        files_.push_back({path, test()});
    }
}

Result<> move_out(const std::string& path, const std::string& project,
                  const std::string& directory) {
    namespace fs = std::filesystem;
    const fs::path target = sys::join_path(directory, sys::short_path(path, project));
    std::error_code error;
    fs::create_directories(target.parent_path(), error);
    fs::rename(path, target, error);
    if (error == std::errc::cross_device_link) {
        error.clear();
        // A socket or a FIFO holds nothing, and cannot be copied.
        if (!fs::is_other(fs::symlink_status(path, error))) {
            fs::copy(path, target, fs::copy_options::recursive | fs::copy_options::copy_symlinks,
                     error);
        }
        if (!error && !sys::remove_tree(path)) {
            error = std::make_error_code(std::errc::directory_not_empty);
        }
    }
    if (error) {
        return fail(
            fmt::format("cannot move {}, which the command made: {}", path, error.message()));
    }
    return {};
}

} // namespace belljar::audit
