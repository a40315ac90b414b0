#pragma once

#include <span>
#include <string_view>

namespace belljar::sys {

struct EmbeddedFile {
    std::string_view name;
    std::string_view content;
};

/// The files that the build placed in the binary with belljar_embed().
std::span<const EmbeddedFile> embedded_files();

/// The content of one of them; empty if there is none of that name.
std::string_view embedded(std::string_view name);

} // namespace belljar::sys
