#pragma once

#include "belljar/watch/listener.hpp"
#include "belljar/watch/trap.hpp"

#include <functional>

// Calls that the supervisor carries out itself, because the kernel would do too much.
namespace belljar::watch {

/// Answers a getdents64 without the entries that are hidden.
Read<void> list_without(const std::function<bool(std::string_view name)>& is_hidden,
                        const seccomp_notif& call, const Listener& listener,
                        const Inspector& inspector);

/// Answers kill or one of its kin so that the signal reaches only processes beneath `keeper`.
void signal_within(pid_t keeper, const seccomp_notif& call, const Trap& trap,
                   const Listener& listener);

} // namespace belljar::watch
