// simulate_host HOST COMMAND...: runs the command as if on a host that lacks some kernel features.
//
//   docker    no namespaces and no mounts, as under Docker's default seccomp profile
//   ubuntu    namespaces can be made but nothing can be mounted, as on Ubuntu 24.04
//   nothing   as docker, on a kernel without Landlock
#define _GNU_SOURCE
#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>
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

int main(int argc, char** argv) {
    if (argc < 3) {
        fputs("usage: simulate_host docker|ubuntu|nothing COMMAND...\n", stderr);
        return 99;
    }
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    int failed = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);
    failed |= refuse_mounts(filter);
    if (strcmp(argv[1], "ubuntu") != 0) {
        failed |= refuse_namespaces(filter);
    }
    if (strcmp(argv[1], "nothing") == 0) {
        failed |= refuse(filter, "landlock_create_ruleset", ENOSYS);
    }
    if (failed || seccomp_load(filter) != 0) {
        fputs("simulate_host: cannot load the filter\n", stderr);
        return 99;
    }
    execvp(argv[2], argv + 2);
    perror(argv[2]);
    return 99;
}
