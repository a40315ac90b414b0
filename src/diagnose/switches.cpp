#include "belljar/diagnose/switches.hpp"

#include "belljar/sys/text.hpp"

namespace belljar::diagnose {

std::string Switches::names(const Subset& chosen) const {
    std::vector<std::string> all;
    for (const std::size_t index : chosen) {
        all.push_back(name(index));
    }
    return sys::join(all, " and ");
}

} // namespace belljar::diagnose
