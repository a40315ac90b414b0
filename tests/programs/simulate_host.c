// simulate_host HOST COMMAND...: runs the command as if on a host that lacks some kernel features.
// Hosts combine when one simulate_host runs another.
//
//   docker           Docker's default seccomp profile, with no namespaces or mounts, and its
//                    capabilities
//   docker-20.10     the same, and no process_vm_readv
//   ubuntu           namespaces can be made but nothing can be mounted, as on Ubuntu 24.04
//   codex            Codex CLI's sandbox with the network off
//   sandbox-runtime  Anthropic's sandbox-runtime
//   systemd          SystemCallFilter=@system-service of systemd 252, which kills
//   systemd-errno    the same with SystemCallErrorNumber=EPERM
//   gvisor           the calls that runsc lacks
//   linux-5.13       a trapped call can be interrupted even while the supervisor answers it
//   no-landlock      a kernel without Landlock
//   nothing          docker and no-landlock together
//   listener         someone else holds the process tree's one seccomp listener, as on WSL2
//   no-CALL          that one system call is refused
#define _GNU_SOURCE
#include <errno.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NEW_MOUNT_CALLS "open_tree move_mount fsopen fsconfig fsmount mount_setattr "
#define MOUNT_CALLS "mount umount2 pivot_root " NEW_MOUNT_CALLS
#define LANDLOCK_CALLS "landlock_create_ruleset landlock_add_rule landlock_restrict_self "
#define RING_CALLS "io_uring_setup io_uring_enter io_uring_register "
#define NOT_SYSTEM_SERVICE MOUNT_CALLS LANDLOCK_CALLS "chroot seccomp ptrace pidfd_getfd"

/// `calls` are separated by spaces.
static int answer(scmp_filter_ctx filter, uint32_t action, const char* calls) {
    int failed = 0;
    char name[64];
    for (int size = 0; sscanf(calls, "%63s%n", name, &size) == 1; calls += size) {
        failed |= seccomp_rule_add(filter, action, seccomp_syscall_resolve_name(name), 0);
    }
    return failed;
}

static int refuse(scmp_filter_ctx filter, int error, const char* calls) {
    return answer(filter, SCMP_ACT_ERRNO(error), calls);
}

static int refuse_if(scmp_filter_ctx filter, int error, int call, struct scmp_arg_cmp condition) {
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), call, 1, condition);
}

/// Root gets the capabilities of its bounding set at exec. Anyone else has none to lose.
static int keep_capabilities(uint64_t kept) {
    for (int each = 0; geteuid() == 0 && prctl(PR_CAPBSET_READ, each) >= 0; each++) {
        if (!(kept >> each & 1) && prctl(PR_CAPBSET_READ, each) && prctl(PR_CAPBSET_DROP, each)) {
            return 1;
        }
    }
    return 0;
}

static int be_docker(scmp_filter_ctx filter) {
    static const int capabilities[] = {
        CAP_CHOWN,  CAP_DAC_OVERRIDE, CAP_FOWNER,      CAP_FSETID,          CAP_KILL,
        CAP_SETGID, CAP_SETUID,       CAP_SETPCAP,     CAP_NET_RAW,         CAP_SYS_CHROOT,
        CAP_MKNOD,  CAP_SETFCAP,      CAP_AUDIT_WRITE, CAP_NET_BIND_SERVICE};
    uint64_t kept = 0;
    for (size_t i = 0; i < sizeof capabilities / sizeof *capabilities; i++) {
        kept |= 1ULL << capabilities[i];
    }
    static const unsigned flags[] = {CLONE_NEWUSER, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWNET};
    int failed = keep_capabilities(kept) | refuse(filter, ENOSYS, "clone3") |
                 refuse(filter, EPERM, MOUNT_CALLS "unshare setns pidfd_getfd kcmp");
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        failed |= refuse_if(filter, EPERM, SCMP_SYS(clone),
                            SCMP_A0(SCMP_CMP_MASKED_EQ, flags[i], flags[i]));
    }
    return failed;
}

static int be_codex(scmp_filter_ctx filter) {
    return keep_capabilities(0) |
           refuse(filter, EPERM,
                  RING_CALLS "ptrace process_vm_readv process_vm_writev connect accept accept4 "
                             "bind listen getpeername getsockname shutdown sendto sendmmsg "
                             "recvmmsg getsockopt setsockopt") |
           refuse_if(filter, EPERM, SCMP_SYS(socket), SCMP_A0(SCMP_CMP_NE, AF_UNIX));
}

static int be_gvisor(scmp_filter_ctx filter) {
    const unsigned listener = SECCOMP_FILTER_FLAG_NEW_LISTENER;
    return refuse(filter, ENOSYS,
                  NEW_MOUNT_CALLS LANDLOCK_CALLS
                  "clone3 openat2 pidfd_open pidfd_getfd process_vm_readv process_vm_writev") |
           refuse_if(filter, EINVAL, SCMP_SYS(seccomp),
                     SCMP_A1(SCMP_CMP_MASKED_EQ, listener, listener)) |
           refuse_if(filter, EINVAL, SCMP_SYS(close_range), SCMP_A1(SCMP_CMP_GT, INT32_MAX)) |
           refuse_if(filter, EINVAL, SCMP_SYS(prctl), SCMP_A0(SCMP_CMP_EQ, PR_SET_CHILD_SUBREAPER));
}

// The listener serves a call that nothing here makes. A process of its own holds it open, and
// ends with the command.
static int keep_listener(scmp_filter_ctx filter) {
    const int command = (int)syscall(SYS_pidfd_open, getpid(), 0);
    const pid_t parent = fork();
    if (parent == 0 && fork() == 0) {
        close_range(0, STDERR_FILENO, 0);
        poll(&(struct pollfd){.fd = command, .events = POLLIN}, 1, -1);
    }
    if (parent == 0) {
        _exit(0);
    }
    return command < 0 || parent < 0 || waitpid(parent, NULL, 0) < 0 ||
           close(seccomp_notify_fd(filter)) < 0;
}

static bool is(const char* host, const char* name) { return strcmp(host, name) == 0; }

static int add_rules(scmp_filter_ctx filter, const char* host) {
    if (is(host, "docker")) {
        return be_docker(filter);
    }
    if (is(host, "docker-20.10")) {
        return be_docker(filter) | refuse(filter, EPERM, "process_vm_readv process_vm_writev");
    }
    if (is(host, "ubuntu")) {
        return refuse(filter, EPERM, MOUNT_CALLS);
    }
    if (is(host, "codex")) {
        return be_codex(filter);
    }
    if (is(host, "sandbox-runtime")) {
        return refuse(filter, EPERM, RING_CALLS) |
               refuse_if(filter, EPERM, SCMP_SYS(socket), SCMP_A0(SCMP_CMP_EQ, AF_UNIX));
    }
    if (is(host, "systemd")) {
        return answer(filter, SCMP_ACT_KILL_PROCESS, NOT_SYSTEM_SERVICE);
    }
    if (is(host, "systemd-errno")) {
        return refuse(filter, EPERM, NOT_SYSTEM_SERVICE);
    }
    if (is(host, "gvisor")) {
        return be_gvisor(filter);
    }
    if (is(host, "linux-5.13")) {
        const unsigned wait_killable = 1U << 5;
        return refuse_if(filter, EINVAL, SCMP_SYS(seccomp),
                         SCMP_A1(SCMP_CMP_MASKED_EQ, wait_killable, wait_killable));
    }
    if (is(host, "no-landlock")) {
        return refuse(filter, ENOSYS, "landlock_create_ruleset");
    }
    if (is(host, "nothing")) {
        return be_docker(filter) | add_rules(filter, "no-landlock");
    }
    if (is(host, "listener")) {
        return answer(filter, SCMP_ACT_NOTIFY, "vhangup");
    }
    return strncmp(host, "no-", 3) != 0 || refuse(filter, EPERM, host + 3);
}

int main(int argc, char** argv) {
    if (argc < 3) {
        fputs("usage: simulate_host HOST COMMAND...\n", stderr);
        return 99;
    }
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    if (seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW) != 0 ||
        add_rules(filter, argv[1]) != 0 || seccomp_load(filter) != 0 ||
        (is(argv[1], "listener") && keep_listener(filter) != 0)) {
        fprintf(stderr, "simulate_host: cannot simulate %s\n", argv[1]);
        return 99;
    }
    execvp(argv[2], argv + 2);
    perror(argv[2]);
    return 99;
}
