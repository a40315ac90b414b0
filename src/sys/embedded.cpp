#include "belljar/sys/embedded.hpp"

namespace belljar::sys {

std::string_view embedded(std::string_view name) {
    for (const EmbeddedFile& file : embedded_files()) {
        if (file.name == name) {
            return file.content;
        }
    }
    return {};
}

} // namespace belljar::sys
