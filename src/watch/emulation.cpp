#include "belljar/watch/emulation.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/lineage.hpp"

#include <dirent.h>

#include <csignal>
#include <cstring>

namespace belljar::watch {

/// The supervisor reads on from the caller's position with a descriptor of its own, and then puts
/// that in place of the caller's, which moves the position on.
Read<void> list_without(const std::function<bool(std::string_view)>& is_hidden,
                        const seccomp_notif& call, const Listener& listener,
                        const Inspector& inspector) {
    constexpr std::size_t largest_batch = 1 << 16;
    const auto pid = static_cast<pid_t>(call.pid);
    const auto fd = static_cast<int>(call.data.args[0]);
    const auto theirs = describe_descriptor(pid, fd);
    if (!theirs) {
        return tl::unexpected<int>(theirs.error());
    }
    const sys::Fd own(
        ::open(fmt::format("/proc/{}/fd/{}", pid, fd).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!own || ::lseek(own.get(), theirs->position, SEEK_SET) < 0) {
        return tl::unexpected<int>(errno);
    }
    std::string batch(
        std::min<std::size_t>(static_cast<unsigned>(call.data.args[2]), largest_batch), '\0');
    std::string shown;
    bool hid = false;
    for (ssize_t size = 0;
         shown.empty() && (size = ::getdents64(own.get(), batch.data(), batch.size())) > 0;) {
        unsigned short length = 0;
        for (ssize_t at = 0; at < size; at += length) {
            std::memcpy(&length, &batch[at + offsetof(dirent64, d_reclen)], sizeof length);
            const bool hidden = is_hidden(&batch[at + offsetof(dirent64, d_name)]);
            shown.append(batch, at, hidden ? 0 : length);
            hid = hid || hidden;
        }
    }
    if (!hid) {
        listener.allow(call);
        return {};
    }
    const Read<void> written =
        shown.empty() ? Read<void>() : inspector.write(pid, call.data.args[1], shown);
    if (written && !listener.replace_descriptor(call, fd, own.get(), theirs->flags)) {
        return tl::unexpected<int>(errno);
    }
    return written.map(
        [&] { listener.answer_with_value(call, static_cast<std::int64_t>(shown.size())); });
}

void signal_within(pid_t keeper, const seccomp_notif& call, const Trap& trap,
                   const Listener& listener) {
    const auto pid = static_cast<pid_t>(call.pid);
    auto target = static_cast<pid_t>(call.data.args[0]);
    if (trap.call->directory != no) {
        target = describe_descriptor(pid, target).value_or(Descriptor{}).pid;
    }
    // A process in a pid namespace of its own can name no other.
    const auto its_namespace = sys::read_link(fmt::format("/proc/{}/ns/pid", pid));
    if (its_namespace && its_namespace != sys::read_link("/proc/self/ns/pid")) {
        return listener.allow(call);
    }
    if (target > 0 || trap.call->name != "kill") {
        const auto lineage = lineage_of(target, keeper);
        const bool outside =
            target == keeper || (!lineage.empty() && lineage.back().parent != keeper);
        return outside ? listener.answer(call, EPERM) : listener.allow(call);
    }
    const pid_t group = target == 0 ? ::getpgid(pid) : -target;
    std::vector<sys::Process> members = sys::descendants(keeper);
    std::erase_if(members, [&](const sys::Process& each) {
        return target == -1 ? each.pid == sys::process_of(pid) : ::getpgid(each.pid) != group;
    });
    for (const sys::Process& member : members) {
        ::kill(member.pid, static_cast<int>(call.data.args[1]));
    }
    listener.answer(call, members.empty() ? ESRCH : 0);
}

} // namespace belljar::watch
