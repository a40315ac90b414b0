#pragma once

#include "belljar/sys/fd.hpp"
#include "belljar/sys/result.hpp"

#include <fcntl.h>

#include <functional>
#include <optional>
#include <vector>

namespace belljar::sys {

inline constexpr std::size_t no_limit = static_cast<std::size_t>(-1);

/// Reads to the end. More than `limit` bytes is an error.
Result<std::string> read_all(int fd, std::size_t limit = no_limit);
Result<std::string> read_file(const std::string& path, std::size_t limit = no_limit);

Result<> write_all(int fd, std::string_view data);

/// An anonymous file in memory, closed on exec.
Result<Fd> memory_file(const char* name);

/// An O_PATH descriptor for what `path` names, a link itself too. A link on the way gives ELOOP.
Fd open_without_links(int directory, const char* path);

/// The same, but links on the way are followed as if `root` were the root.
Fd open_in_root(int root, const char* path);

/// Like open_without_links() for a directory, by a path of any length that starts at `root` and has
/// no "..".
Fd open_directory(int root, std::string_view path);

/// The name by which this process can reach one of its descriptors again.
std::string path_of(int fd);

std::optional<std::string> read_link(const std::string& path, int directory = AT_FDCWD);

/// The names in a directory, without "." and "..". Empty if it cannot be read.
std::vector<std::string> list_directory(const std::string& path, int directory = AT_FDCWD);

struct Entry {
    std::string name;
    unsigned char type = 0; ///< A DT_ constant.
    ino_t inode = 0;
};
std::vector<Entry> list_entries(const std::string& path, int directory = AT_FDCWD);

enum class Next { enter, pass, stop };
/// Takes an entry's path, and its type as a DT_ constant.
using Visitor = std::function<Next(const std::string& path, unsigned char type)>;

/// Visits what lies beneath a directory, and follows no link. Returns false if it was stopped.
bool walk(const std::string& directory, const Visitor& visit);

/// Makes a directory, and whichever of those above it are missing.
void make_directories(const std::string& path, mode_t mode = 0755);

/// Copies all that is left of `from` to `to`. Returns -1, with errno set, if it cannot.
int copy_content(int from, int to);

/// Removes a tree, unreadable parts too, and never follows a link or crosses a mount.
/// Returns whether it is gone.
bool remove_tree(const std::string& path);

} // namespace belljar::sys
