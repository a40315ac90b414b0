// Debian has no static fmt library, and its header-only mode would compile the formatter again in
// every file. So this file compiles it once, and the others include only <fmt/core.h>.
#define FMT_HEADER_ONLY 1
#include <fmt/format.h>

namespace {

[[gnu::used]] std::string (*const formatter)(fmt::string_view, fmt::format_args) = fmt::vformat;

} // namespace
