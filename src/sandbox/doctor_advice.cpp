#include "belljar/sandbox/doctor_advice.hpp"

#include "belljar/sys/escape.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <sys/stat.h>

namespace belljar::sandbox {
namespace {

bool says(const char* file, std::string_view text) {
    return sys::read_file(file).value_or("").find(text) != std::string::npos;
}

bool is_set(const std::string& sysctl, std::string_view value) {
    return sys::trim(sys::read_file("/proc/sys/" + sysctl).value_or("")) == value;
}

bool is_file(const char* path) {
    struct stat status {};
    return ::stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool is_filtered() { return says("/proc/self/status", "\nSeccomp:\t2"); }

/// Every package has the profile at the same place beside the program.
std::string apparmor_advice() {
    const std::string program = sys::read_link("/proc/self/exe").value_or("/usr/bin/belljar");
    const std::string_view prefix = sys::parent_path(sys::parent_path(program));
    std::string advice = fmt::format(
        "AppArmor keeps user namespaces from programs without a profile. Install belljar's:\n"
        "  sudo cp {} /etc/apparmor.d/\n  sudo apparmor_parser -r /etc/apparmor.d/belljar",
        sys::shell_quote(sys::join_path(prefix, "share/belljar/apparmor/belljar")));
    if (prefix != "/usr" && prefix != "/usr/local") {
        advice += fmt::format("\nIt covers belljar in /usr/bin and /usr/local/bin, so use a copy "
                              "there:\n  sudo cp {} /usr/local/bin/",
                              sys::shell_quote(program));
    }
    return advice;
}

std::string namespaces_on_a_machine() {
    if (is_set("kernel/apparmor_restrict_unprivileged_userns", "1")) {
        return apparmor_advice();
    }
    if (is_set("kernel/unprivileged_userns_clone", "0")) {
        return "sudo sysctl kernel.unprivileged_userns_clone=1";
    }
    if (is_set("user/max_user_namespaces", "0")) {
        return "sudo sysctl user.max_user_namespaces=15000";
    }
    return is_filtered() ? "A seccomp filter around belljar, or an AppArmor or SELinux policy, "
                           "must allow new namespaces and mounts."
                         : "They need Linux 5.12, and no AppArmor or SELinux policy against them.";
}

void inside_gvisor(HostAdvice& advice) {
    advice = {.name = "gVisor",
              .namespaces =
                  "It has no Landlock or seccomp listener either. Use another runtime, such as "
                  "Docker's --runtime=runc."};
}

/// What an agent's sandbox refuses cannot be allowed from inside. Both give root less than others:
/// Codex takes the capability that mapping it needs, and sandbox-runtime leaves it a foreign /proc.
void inside_agent(HostAdvice& advice, const char* name, uid_t user) {
    advice.name = name;
    advice.namespaces = advice.own_processes = advice.supervisor =
        user == 0 ? "Start the agent as an ordinary user: its sandbox keeps this from root."
                  : "Only a command that runs outside the agent's sandbox can have this.";
}

void inside_service(HostAdvice& advice) {
    advice.name = "a systemd service with a system call filter";
    advice.namespaces = "In the unit, add SystemCallFilter=@mount and set RestrictNamespaces=no.";
    advice.own_processes = "In the unit, turn off ProtectKernelTunables, ProtectKernelLogs and "
                           "ProtectHostname, which cover parts of /proc.";
    advice.landlock = "In the unit, add SystemCallFilter=landlock_create_ruleset landlock_add_rule "
                      "landlock_restrict_self.";
    advice.supervisor = "In the unit, add SystemCallFilter=seccomp.";
}

void inside_container(HostAdvice& advice, bool podman) {
    advice.name = podman ? "a Podman container" : "a Docker container";
    advice.namespaces = "Start the container with --security-opt seccomp=unconfined and, where the "
                        "host has AppArmor,\n--security-opt apparmor=unconfined.";
    advice.own_processes = fmt::format("Start the container with --security-opt {}.",
                                       podman ? "unmask=ALL" : "systempaths=unconfined");
    advice.landlock += "\nAn old engine's seccomp profile refuses it too.";
}

} // namespace

HostAdvice advice_for_host(const host::Caller& caller) {
    HostAdvice advice{
        .namespaces = namespaces_on_a_machine(),
        .own_processes = "The kernel gives a fresh /proc only if nothing covers part of this one.",
        .landlock = "It needs Linux 5.13 or later, with landlock in the lsm= boot parameter.",
        .supervisor = "It needs a backend, and no other listener above it (WSL2 and some sandboxes "
                      "have one)."};
    // The innermost first: an agent or a service may itself be in a container.
    if (says("/proc/version", "#1 SMP Sun Jan 10 15:06:54 PST 2016")) { // Its made-up build date.
        inside_gvisor(advice);
    } else if (caller.variable("CODEX_SANDBOX_NETWORK_DISABLED") != nullptr) {
        inside_agent(advice, "Codex CLI's sandbox", caller.uid);
    } else if (caller.variable("SANDBOX_RUNTIME") != nullptr) {
        inside_agent(advice, "Anthropic's sandbox-runtime", caller.uid);
    } else if (caller.variable("INVOCATION_ID") != nullptr && is_filtered()) {
        inside_service(advice);
    } else if (const bool podman = is_file("/run/.containerenv");
               podman || is_file("/.dockerenv")) {
        inside_container(advice, podman);
    }
    return advice;
}

} // namespace belljar::sandbox
