#pragma once

#include <string>
#include <string_view>

// Paths as text. Nothing here touches the file system.
namespace belljar::sys {

/// `path` if it is absolute, else `path` under `base`.
std::string join_path(std::string_view base, std::string_view path);

/// Takes the first name off `path`, passing over slashes and ".". Empty when none is left.
std::string_view next_component(std::string_view& path);

/// An absolute path without ".", "..", or doubled and trailing slashes.
std::string normal_path(std::string_view path);

// These take normal paths.
std::string_view parent_path(std::string_view path);
std::string_view base_name(std::string_view path);

/// Whether `path` is `directory` or lies beneath it.
bool is_within(std::string_view path, std::string_view directory);

/// `path` relative to `directory` if it lies beneath it, else unchanged.
std::string_view short_path(std::string_view path, std::string_view directory);

} // namespace belljar::sys
