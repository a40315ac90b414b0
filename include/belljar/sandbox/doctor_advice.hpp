#pragma once

#include "belljar/host/caller.hpp"

namespace belljar::sandbox {

/// How to get each feature on one kind of host. Each may be several lines, or empty.
struct HostAdvice {
    std::string name; ///< Of the sandbox or container; empty for a plain machine.
    std::string namespaces;
    std::string own_processes;
    std::string landlock;
    std::string supervisor;
};

/// Recognises the host by the marks that it leaves. They choose words only, never a protection.
HostAdvice advice_for_host(const host::Caller& caller);

} // namespace belljar::sandbox
