#include "belljar/retry/retry.hpp"

#include "belljar/sys/embedded.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/calls.hpp"

#include "library/shared.h"
#include "preload/carrier.h"
#include "preload/executable.h"

#include <unistd.h>

namespace belljar::retry {

static_assert(RETRY_UNWATCHED == watch::unwatched);

std::string_view library_name() { return RETRY_LIBRARY; }

std::string_view library() { return sys::embedded("retry.so"); }

bool suits(const std::string& program, const std::string& search, const std::string& path) {
    executable found{};
    inspect_executable(program.c_str(), search.c_str(), &found);
    return found.native_glibc && ::access(path.c_str(), X_OK) == 0;
}

std::vector<std::string> with_library(std::vector<std::string> environment,
                                      const std::string& path) {
    std::vector<char*> entries;
    entries.reserve(environment.size() + 1);
    for (std::string& entry : environment) {
        entries.push_back(entry.data());
    }
    entries.push_back(nullptr);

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
