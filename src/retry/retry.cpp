#include "belljar/retry/retry.hpp"

#include "belljar/sys/processes.hpp"

#include "preload/carrier.h"
#include "preload/executable.h"

#include <unistd.h>

namespace belljar::retry {

bool suits(const std::string& program, const std::string& search, const std::string& path) {
    executable found{};
    inspect_executable(program.c_str(), search.c_str(), &found);
    return found.native_glibc && ::access(path.c_str(), X_OK) == 0;
}

std::vector<std::string> with_library(std::vector<std::string> environment,
                                      const std::string& path) {
    const std::vector<char*> entries = sys::pointers_to(environment);
    std::vector<std::string> loaded;
    const auto collect = [](char* const* entry, void* into) {
        for (; *entry != nullptr; ++entry) {
            static_cast<std::vector<std::string>*>(into)->emplace_back(*entry);
        }
        return 0;
    };
    carrier_load(path.c_str(), nullptr, entries.data(), collect, &loaded);
    return loaded;
}

} // namespace belljar::retry
