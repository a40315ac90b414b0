#include "belljar/audit/new_files.hpp"

#include "belljar/sys/path.hpp"

#include <sys/stat.h>

namespace belljar::audit {

bool NewFiles::has(std::string_view path) const {
    for (; sys::is_within(path, project_) && path != project_; path = sys::parent_path(path)) {
        if (index_.contains(path)) {
            return true;
        }
    }
    return false;
}

void NewFiles::add(const std::string& path, std::string_view operation,
                   const std::function<std::optional<std::string>()>& test) {
    struct stat status {};
    if (const auto made = index_.find(path); made != index_.end()) {
        files_[made->second].removed = operation == "unlink" || operation == "rmdir";
    } else if (sys::is_within(path, project_) && !has(path) &&
               ::lstat(path.c_str(), &status) != 0) {
        index_[path] = files_.size();
        files_.push_back({path, test()});
    }
}

} // namespace belljar::audit
