#include "belljar/watch/undelivered.hpp"

#include "belljar/sys/processes.hpp"

namespace belljar::watch {

void Undelivered::keep(pid_t thread, const Trap& trap, Reply reply) {
    if (trap.action >= Action::open && trap.action <= Action::link && is_success(reply)) {
        std::erase_if(replies_, [](const auto& each) { return !sys::find_process(each.first); });
        replies_[thread] = {trap, std::move(reply)};
    }
}

std::optional<Reply> Undelivered::take(pid_t thread, const Trap& trap) {
    const auto identity = [](const Trap& each) {
        return std::tie(each.call, each.first.directory, each.first.path, each.second.path);
    };
    auto kept = replies_.extract(thread);
    if (!kept || identity(kept.mapped().first) != identity(trap)) {
        return std::nullopt;
    }
    return std::move(kept.mapped().second);
}

} // namespace belljar::watch
