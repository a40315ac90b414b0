# Writes OUTPUT, a C++ source that holds FILES under NAMES. Run by belljar_link_embedded().
set(rows "")
list(LENGTH NAMES count)
foreach(name file IN ZIP_LISTS NAMES FILES)
  file(READ "${file}" hex HEX)
  file(SIZE "${file}" size)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
  string(APPEND rows "    {\"${name}\", {\"${bytes}\", ${size}}},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"belljar/sys/embedded.hpp\"
#include <array>
namespace belljar::sys {
static constexpr std::array<EmbeddedFile, ${count}> table{{
${rows}}};
std::span<const EmbeddedFile> embedded_files() { return table; }
}
")
