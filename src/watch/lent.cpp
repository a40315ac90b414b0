#include "belljar/watch/lent.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"

#include <sys/stat.h>

namespace belljar::watch {
namespace {

std::string list_of_lent(const plan::PrivateDirectories& directories) {
    return directories.root + "/lent";
}

/// The list is a directory with a link to each path.
std::string link_to_lent(const plan::PrivateDirectories& directories, const std::string& path,
                         ino_t inode) {
    return fmt::format("{}/{}-{}", list_of_lent(directories), inode,
                       std::hash<std::string>()(path));
}

} // namespace

bool list_lent_name(const plan::PrivateDirectories& directories, const std::string& path,
                    ino_t old_inode) {
    struct stat now {};
    const bool exists = ::lstat(path.c_str(), &now) == 0;
    ::unlink(link_to_lent(directories, path, old_inode).c_str());
    if (exists) {
        ::mkdir(list_of_lent(directories).c_str(), S_IRWXU);
        std::ignore = ::symlink(path.c_str(), link_to_lent(directories, path, now.st_ino).c_str());
    }
    return exists;
}

void remove_lent_names(const plan::PrivateDirectories& directories) {
    const std::string list = list_of_lent(directories);
    for (const std::string& name : sys::list_directory(list)) {
        const std::string link = sys::join_path(list, name);
        const std::string path = sys::read_link(link).value_or("");
        if (struct stat now{}; ::lstat(path.c_str(), &now) == 0 &&
                               link == link_to_lent(directories, path, now.st_ino)) {
            sys::remove_tree(path);
        }
        ::unlink(link.c_str());
    }
}

} // namespace belljar::watch
