#pragma once

#include "belljar/sys/fd.hpp"
#include "belljar/sys/result.hpp"

#include <fcntl.h>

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

std::optional<std::string> read_link(const std::string& path, int directory = AT_FDCWD);

/// The names in a directory, without "." and "..". Empty if it cannot be read.
std::vector<std::string> list_directory(const std::string& path, int directory = AT_FDCWD);

/// Removes a tree, unreadable parts too, and never follows a link or crosses a mount.
/// Returns whether it is gone.
bool remove_tree(const std::string& path);

} // namespace belljar::sys
