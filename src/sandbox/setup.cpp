#include "belljar/sandbox/setup.hpp"

#include "belljar/host/privileges.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/calls.hpp"
#include "belljar/watch/filter.hpp"
#include "belljar/watch/listener.hpp"
#include "belljar/watch/protocol.hpp"

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>

namespace belljar::sandbox {
namespace {

using plan::Backend;

/// Leaves the keeper with the command's descriptors in place, and its own closed on exec.
void arrange_descriptors(Script& script, const Design& design) {
    const Request& request = design.request;
    std::set<int> passed(request.keep_fds.begin(), request.keep_fds.end());
    // A jobserver's pipe is there only if make handed it down.
    std::copy_if(design.plan.keep_fds.begin(), design.plan.keep_fds.end(),
                 std::inserter(passed, passed.end()),
                 [](int fd) { return ::fcntl(fd, F_GETFD) == 0; });
    std::set<int> kept = passed;
    kept.insert({0, 1, 2, design.channel, design.lifeline});
    kept.insert(request.stdio.begin(), request.stdio.end());
    kept.erase(-1);

    script.doing("arrange the command's descriptors", "", Lack::nothing);
    script.keep_only(kept);
    // By way of copies, because one of the three may be the source of another.
    std::array<int, 3> copies{-1, -1, -1};
    for (int fd = 0; fd < 3; ++fd) {
        if (request.stdio.at(fd) != fd) {
            copies.at(fd) = script.open(SYS_fcntl, request.stdio.at(fd), F_DUPFD_CLOEXEC, 0);
        }
    }
    for (int fd = 0; fd < 3; ++fd) {
        if (copies.at(fd) >= 0) {
            script.call(SYS_dup3, copies.at(fd), fd, 0);
            script.close(copies.at(fd));
        }
    }
    for (const int fd : kept) {
        if (fd > 2 && fd != design.channel && fd != design.lifeline) {
            script.call(SYS_fcntl, fd, F_SETFD, passed.contains(fd) ? 0 : FD_CLOEXEC);
        }
    }
}

void await_belljar(Script& script, const Design& design) {
    script.call(SYS_read, design.channel, script.hold(Message{}), sizeof(Message))
        .expect(sizeof(Message));
}

void raise_loopback(Script& script) {
    script.doing("bring up the private network");
    const int socket = script.open(SYS_socket, AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    ifreq device{.ifr_ifrn = {"lo"}};
    device.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
    script.call(SYS_ioctl, socket, SIOCSIFFLAGS, script.hold(device));
    script.close(socket);
}

void make_private_directories(Script& script, const Design& design) {
    const plan::PrivateDirectories& directories = design.site.directories;
    const plan::Variables& environment = design.plan.environment;
    const auto make = [&](const std::string& path) {
        script.call(SYS_mkdirat, AT_FDCWD, path, S_IRWXU).tolerate(EEXIST);
    };
    script.doing("make the private directories in", directories.root, Lack::nothing);
    if (!design.site.directories_on_disk) {
        make(directories.root);
    }
    for (const std::string& path :
         {directories.tmp(), directories.state(), directories.runtime()}) {
        make(path);
    }
    for (const std::string& path : {directories.cache(), directories.home()}) {
        if (std::any_of(environment.begin(), environment.end(), [&](const auto& entry) {
                return entry.second.value.find(path) != std::string::npos;
            })) {
            make(path);
        }
    }
    if (!design.request.options.library.empty()) {
        make(directories.lib());
    }
    for (const plan::LibraryFile& file : design.request.options.library) {
        script.write_file(sys::join_path(directories.lib(), file.name), file.content,
                          O_CREAT | O_TRUNC, 0755);
    }
}

/// Root gets its bounding and inheritable sets back at exec, and could then undo the mounts.
void drop_admin(Script& script) {
    script.doing("drop CAP_SYS_ADMIN");
    script.call(SYS_prctl, PR_CAPBSET_DROP, CAP_SYS_ADMIN, 0, 0, 0);
    host::Capabilities sets = host::capabilities();
    if (auto& inheritable = sets.at(CAP_TO_INDEX(CAP_SYS_ADMIN)).inheritable;
        (inheritable & CAP_TO_MASK(CAP_SYS_ADMIN)) != 0 && host::has_capability(CAP_SYS_ADMIN)) {
        inheritable &= ~CAP_TO_MASK(CAP_SYS_ADMIN);
        script.call(SYS_capset,
                    script.hold(__user_cap_header_struct{_LINUX_CAPABILITY_VERSION_3, 0}),
                    script.hold(sets));
    }
}

void send_listener(Script& script, int channel, int listener) {
    const iovec data{script.hold(Message{Message::listener}), sizeof(Message)};
    using Control = std::array<char, CMSG_SPACE(sizeof listener)>;
    const msghdr message{nullptr,         0, script.hold(data), 1, script.hold(Control{}),
                         sizeof(Control), 0};
    auto* rights = static_cast<cmsghdr*>(message.msg_control);
    *rights = {CMSG_LEN(sizeof listener), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), &listener, sizeof listener);
    script.doing("send the seccomp listener", "", Lack::nothing);
    script.call(SYS_sendmsg, channel, script.hold(message), MSG_NOSIGNAL, watch::unwatched_message);
}

void install_filter(Script& script, const Design& design) {
    const auto& ledgers = design.plan.ledgers.all();
    const auto program =
        watch::filter(std::any_of(ledgers.begin(), ledgers.end(), [](const auto& each) {
            return each.type == host::FileType::channel || each.pattern().ends_with(".sock");
        }));
    const sock_fprog filter{static_cast<unsigned short>(program.size()),
                            const_cast<sock_filter*>(program.data())};
    script.doing("install the seccomp filter", "", Lack::listener);
    const int listener = script.open(SYS_seccomp, SECCOMP_SET_MODE_FILTER, watch::filter_flags(),
                                     script.hold(filter));
    send_listener(script, design.channel, listener);
    script.close(listener);
}

/// An id map that keeps each range of this process's own map as it is.
std::string identity_of(const std::string& map) {
    std::string result;
    for (const std::string_view line : sys::split(map, '\n')) {
        const std::string_view fields = sys::trim(line);
        const std::string_view first = fields.substr(0, fields.find(' '));
        if (!fields.empty()) {
            result += fmt::format("{} {}{}\n", first, first, fields.substr(fields.rfind(' ')));
        }
    }
    return result;
}

} // namespace

bool write_id_maps(pid_t keeper) {
    const auto write = [&](const char* name, const std::string& text) {
        const sys::Fd file(
            ::open(fmt::format("/proc/{}/{}", keeper, name).c_str(), O_WRONLY | O_CLOEXEC));
        return file && sys::write_all(file.get(), text).has_value();
    };
    const auto write_all_ids = [&](const char* name) {
        return write(name,
                     identity_of(sys::read_file(fmt::format("/proc/self/{}", name)).value_or("")));
    };
    return write_all_ids("uid_map") && write_all_ids("gid_map");
}

Setup::Setup(const Design& design) {
    const Backend backend = design.site.backend;
    task_.channel = design.channel;
    task_.is_init = backend == Backend::namespaces && design.site.pid_namespace;

    arrange_descriptors(script_, design);
    script_.doing("start the keeper", "", Lack::nothing);
    const std::uint64_t child_signal = 1U << (SIGCHLD - 1);
    task_.child_signals = script_.open(SYS_signalfd4, -1, script_.hold(child_signal),
                                       sizeof child_signal, SFD_CLOEXEC);
    script_.call(SYS_umask, 0);
    if (!task_.is_init) {
        script_.call(SYS_prctl, PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
    }
    if (!design.handover.empty()) {
        script_.doing("hand the rules to the outer belljar", "", Lack::listener);
        script_.call(SYS_setxattr, watch::protocol::door, watch::protocol::adopt,
                     design.handover.data(), design.handover.size(), 0);
    }
    if (backend == Backend::namespaces) {
        enter_namespaces(design);
        start_command(design, -1);
        add_mounts(script_, design);
        if (design.plan.private_network) {
            raise_loopback(script_);
        }
        make_private_directories(script_, design);
    } else {
        make_private_directories(script_, design);
        start_command(design,
                      backend == Backend::landlock ? add_landlock_ruleset(script_, design) : -1);
    }
    end_phase(KeeperTask::keeper_builds);
    release_command(design);
    name_command(design);
    task_.steps = script_.steps();
}

void Setup::enter_namespaces(const Design& design) {
    const bool user_namespace = !host::has_capability(CAP_SYS_ADMIN);
    clone_flags_ = CLONE_NEWNS | (task_.is_init ? CLONE_NEWPID : 0) |
                   (design.plan.private_network ? CLONE_NEWNET : 0) |
                   (user_namespace ? CLONE_NEWUSER : 0);
    needs_maps_ = user_namespace && !design.site.only_ids;
    script_.doing("map the user into a user namespace");
    if (needs_maps_) {
        await_belljar(script_, design);
    } else if (user_namespace) {
        const auto map = [&](const char* file, unsigned id) {
            script_.write_file(file, script_.hold(fmt::format("{} {} 1", id, id)), 0, 0);
        };
        script_.write_file("/proc/self/setgroups", "deny", 0, 0);
        map("/proc/self/uid_map", ::geteuid());
        map("/proc/self/gid_map", ::getegid());
    }
}

void Setup::start_command(const Design& design, int ruleset) {
    const Request& request = design.request;
    const Backend backend = design.site.backend;
    // A subreaper must survive a SIGKILL to belljar's process group, to end what has left the
    // group. The command stays in it. Inside another pid namespace the group has no number to
    // return to.
    task_.process_group = task_.is_init ? 0 : ::getpgrp();
    const bool rejoins = request.foreground && task_.process_group != 0;
    script_.doing("start the command's process", "", Lack::nothing);
    if (!request.foreground) {
        script_.call(SYS_setsid);
    } else if (rejoins) {
        script_.call(SYS_setpgid, 0, 0);
    }

    end_phase(KeeperTask::keeper_first);
    script_.call(SYS_umask, S_IWGRP | S_IWOTH);
    if (!request.foreground) {
        script_.call(SYS_setsid);
    } else if (rejoins) {
        script_.call(SYS_setpgid, 0, task_.process_group);
    }
    if (!task_.is_init) {
        // The last resort, should belljar and the keeper be killed together.
        script_.call(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    }
    if (is_relayed(request)) {
        script_.call(SYS_write, design.channel, script_.hold(Message{Message::born}),
                     sizeof(Message));
    }
    if (request.cpu) {
        cpu_set_t cpus{};
        CPU_SET(*request.cpu, &cpus);
        script_.call(SYS_sched_setaffinity, 0, sizeof cpus, script_.hold(cpus));
    }
    if (backend == Backend::landlock) {
        script_.doing("enforce the Landlock ruleset");
        if (!host::has_capability(CAP_SYS_ADMIN)) {
            script_.call(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        }
        script_.call(SYS_landlock_restrict_self, ruleset, 0);
    }
    task_.has_listener = design.plan.watch && design.handover.empty();
    if (task_.has_listener) {
        install_filter(script_, design);
    }
    if (backend == Backend::namespaces) {
        drop_admin(script_);
    }
    end_phase(KeeperTask::command_prepares);
}

void Setup::release_command(const Design& design) {
    const Request& request = design.request;
    if (design.site.backend == Backend::namespaces) {
        script_.doing("return to", request.caller->directory);
        script_.call(SYS_chdir, request.caller->directory);
    }
    script_.doing("start the command's process", "", Lack::nothing);
    if (is_relayed(request)) {
        await_belljar(script_, design);
    }
    end_phase(KeeperTask::command_enters);

    if (request.foreground && !task_.is_init) {
        // As a parent in another group of the same session, the keeper would make the kernel hang
        // up on belljar's whole group if the command left a stopped child. A leader cannot setsid.
        script_.call(SYS_setpgid, 0, task_.process_group).tolerate(Step::any_error);
        script_.call(SYS_setsid).tolerate(Step::any_error);
    }
    end_phase(KeeperTask::keeper_last);
}

void Setup::name_command(const Design& design) {
    const std::vector<std::string>& command = design.request.command;
    if (command.empty()) {
        return;
    }
    const auto path = design.plan.environment.find("PATH");
    if (command[0].empty() || command[0].find('/') != std::string::npos) {
        programs_.push_back(command[0].c_str());
    } else {
        const bool unset = path == design.plan.environment.end();
        for (const auto directory :
             sys::split(unset ? "/usr/bin:/bin" : path->second.value.c_str(), ':')) {
            programs_.push_back(
                script_.hold(sys::join_path(directory.empty() ? "." : directory, command[0])));
        }
    }
    arguments_.push_back(nullptr);
    for (const std::string& word : command) {
        arguments_.push_back(word.c_str());
    }
    for (const auto& [name, variable] : design.plan.environment) {
        environment_.push_back(script_.hold(fmt::format("{}={}", name, variable.value)));
    }
    for (auto* list : {&programs_, &arguments_, &environment_}) {
        list->push_back(nullptr);
    }
    task_.programs = programs_.data();
    task_.arguments = &arguments_[1];
    task_.environment = environment_.data();
}

} // namespace belljar::sandbox
