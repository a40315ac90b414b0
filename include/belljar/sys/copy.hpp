#pragma once

#include <sys/stat.h>
#include <tl/expected.hpp>

#include <string>

// Copies of single files. None follows a link at the end of a path, and each error is an errno.
namespace belljar::sys {

enum class Content { copied, left_out };

/// Makes `to` an entry of the same kind as `from`, which has this status. A directory is made
/// empty and open to its owner, and may exist. Any other entry also gets its metadata.
int copy_entry(const std::string& from, const struct stat& status, const std::string& to,
               Content content);

/// The mode, times and attributes, and as far as this user may, the owner.
void copy_metadata(const std::string& from, const struct stat& status, const std::string& to);

/// An entry and all beneath it.
int copy_tree(const std::string& from, const std::string& to);

/// Makes `to` the same as the regular file `from`, or removes it if that is missing. Returns
/// whether it differed.
tl::expected<bool, int> refresh_copy(const std::string& from, const std::string& to);

} // namespace belljar::sys
