#include "belljar/sys/text.hpp"
#include "belljar/watch/answers.hpp"

#include <csignal>

namespace belljar::watch {

Reply answer_signal(const Case& in, pid_t keeper) {
    const pid_t pid = in.pid();
    auto target = static_cast<pid_t>(in.trap.arguments[0]);
    if (in.trap.call->directory != no) {
        target = describe_descriptor(pid, target).value_or(Descriptor{}).pid;
    }
    // A process in a pid namespace of its own can name no other.
    const auto its_namespace = sys::read_link(fmt::format("/proc/{}/ns/pid", pid));
    if (its_namespace && its_namespace != sys::read_link("/proc/self/ns/pid")) {
        return Allow{};
    }
    if (target > 0 || in.trap.call->name != "kill") {
        const auto lineage = lineage_of(target, keeper);
        const bool outside =
            target == keeper || (!lineage.empty() && lineage.back().parent != keeper);
        return outside ? fail_with(EPERM) : Allow{};
    }
    const pid_t group = target == 0 ? ::getpgid(pid) : -target;
    std::vector<sys::Process> members = sys::descendants(keeper);
    std::erase_if(members, [&](const sys::Process& each) {
        return target == -1 ? each.pid == sys::process_of(pid) : ::getpgid(each.pid) != group;
    });
    for (const sys::Process& member : members) {
        ::kill(member.pid, static_cast<int>(in.trap.arguments[1]));
    }
    return fail_with(members.empty() ? ESRCH : 0);
}

} // namespace belljar::watch
