// simulate_host HOST COMMAND...: runs the command as if on a host that lacks some kernel features.
// Hosts combine when one simulate_host runs another.
//
//   docker       no namespaces and no mounts, as under Docker's default seccomp profile
//   ubuntu       namespaces can be made but nothing can be mounted, as on Ubuntu 24.04
//   no-landlock  a kernel without Landlock
//   nothing      docker and no-landlock together
//   listener     someone else holds the process tree's one seccomp listener, as on WSL2
//   no-CALL      that one system call is refused
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int refuse(scmp_filter_ctx filter, const char* call, int error) {
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), seccomp_syscall_resolve_name(call), 0);
}

static int refuse_mounts(scmp_filter_ctx filter) {
    static const char* const calls[] = {"mount",      "umount2", "pivot_root", "open_tree",
                                        "move_mount", "fsopen",  "fsmount",    "mount_setattr"};
    int failed = 0;
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        failed |= refuse(filter, calls[i], EPERM);
    }
    return failed;
}

static int refuse_namespaces(scmp_filter_ctx filter) {
    static const unsigned flags[] = {CLONE_NEWUSER, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWNET};
    int failed = refuse(filter, "unshare", EPERM) | refuse(filter, "setns", EPERM) |
                 refuse(filter, "clone3", ENOSYS);
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        failed |= seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1,
                                   SCMP_A0(SCMP_CMP_MASKED_EQ, flags[i], flags[i]));
    }
    return failed;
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

static int add_rules(scmp_filter_ctx filter, const char* host) {
    if (strcmp(host, "ubuntu") == 0) {
        return refuse_mounts(filter);
    }
    if (strcmp(host, "docker") == 0) {
        return refuse_mounts(filter) | refuse_namespaces(filter);
    }
    if (strcmp(host, "no-landlock") == 0) {
        return refuse(filter, "landlock_create_ruleset", ENOSYS);
    }
    if (strcmp(host, "nothing") == 0) {
        return add_rules(filter, "docker") | add_rules(filter, "no-landlock");
    }
    if (strcmp(host, "listener") == 0) {
        return seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(vhangup), 0);
    }
    return strncmp(host, "no-", 3) != 0 || refuse(filter, host + 3, EPERM);
}

int main(int argc, char** argv) {
    if (argc < 3) {
        fputs("usage: simulate_host HOST COMMAND...\n", stderr);
        return 99;
    }
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    if (seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW) != 0 ||
        add_rules(filter, argv[1]) != 0 || seccomp_load(filter) != 0 ||
        (strcmp(argv[1], "listener") == 0 && keep_listener(filter) != 0)) {
        fprintf(stderr, "simulate_host: cannot simulate %s\n", argv[1]);
        return 99;
    }
    execvp(argv[2], argv + 2);
    perror(argv[2]);
    return 99;
}
