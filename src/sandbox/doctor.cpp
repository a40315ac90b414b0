#include "belljar/sandbox/doctor.hpp"

#include "belljar/sandbox/scratch.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::sandbox {
namespace {

using plan::Backend;

std::string setting(const std::string& path) {
    return std::string(sys::trim(sys::read_file("/proc/sys/" + path).value_or("")));
}

std::string namespaces_remedy() {
    std::string apparmor = "On Ubuntu 24.04 and later, install belljar's AppArmor profile:\n"
                           "  sudo cp " BELLJAR_DATA_DIR "/apparmor/belljar /etc/apparmor.d/\n"
                           "  sudo apparmor_parser -r /etc/apparmor.d/belljar";
    if (setting("kernel/apparmor_restrict_unprivileged_userns") == "1") {
        return apparmor;
    }
    if (setting("kernel/unprivileged_userns_clone") == "0") {
        return "sudo sysctl kernel.unprivileged_userns_clone=1";
    }
    if (setting("user/max_user_namespaces") == "0") {
        return "sudo sysctl user.max_user_namespaces=15000";
    }
    return "In Docker, add --security-opt seccomp=unconfined --security-opt "
           "apparmor=unconfined.\n" +
           apparmor;
}

/// The last line of a refusal says what the kernel answered.
std::string reason_in(const Error& error) {
    const std::string_view line = sys::split(error.message, '\n').back();
    return std::string(sys::trim(line.substr(line.find(':') + 1)));
}

void examine_namespaces(Request request, std::vector<Feature>& features) {
    request.options.backend = Backend::namespaces;
    request.options.throwaway = true;
    const auto tried = rehearse(request);
    features.push_back({"namespaces", tried.has_value(),
                        tried ? "mounts, private /tmp" : reason_in(tried.error()),
                        namespaces_remedy()});
    if (!tried) {
        for (const char* name : {"overlays", "private network"}) {
            features.push_back({name, false, "needs namespaces"});
        }
        return;
    }
    const auto& refused = tried->host.no_overlay;
    features.push_back({"own processes", tried->host.pid_namespace,
                        "a pid namespace with a fresh /proc",
                        "In Docker, add --security-opt systempaths=unconfined."});
    features.push_back(
        {"overlays", refused.empty(),
         refused.empty() ? "private HOME, paths.private, throwaway views"
                         : "refused over " + sys::join({refused.begin(), refused.end()}, ", "),
         "They need Linux 5.11, and for an ordinary user, nothing mounted beneath the directory."});
    request.policy.network.value = policy::Network::private_;
    const auto network = rehearse(request);
    features.push_back({"private network", network.has_value(),
                        network ? "own loopback, own ports" : reason_in(network.error())});
}

Feature examine_landlock(Request request) {
    request.options.backend = Backend::landlock;
    const auto tried = rehearse(request);
    return {"landlock", tried.has_value(),
            tried ? fmt::format("ABI {}", tried->host.landlock_abi) : reason_in(tried.error()),
            "It needs Linux 5.13 or later, with landlock in the lsm= boot parameter."};
}

Feature examine_supervisor(Request request) {
    request.options.watch = true;
    const auto tried = rehearse(request);
    const bool outer = tried && tried->host.outer_supervisor;
    return {
        "supervisor", tried.has_value(),
        !tried  ? "no seccomp listener to be had"
        : outer ? "that of the belljar around this one"
                : "blocks writes to ledgers by name, and reports them",
        "It needs a backend, and no other listener above it (WSL2 and some sandboxes have one)."};
}

} // namespace

Checkup examine_host(const host::Caller& caller) {
    // A project of its own, so that the answer does not depend on where the question is asked.
    const auto project = Scratch::create();
    host::Caller visitor = caller;
    visitor.directory = project ? project->path() : "/";
    Request request{&visitor};
    request.policy.project = visitor.directory;

    Checkup checkup;
    examine_namespaces(request, checkup.features);
    checkup.features.push_back(examine_landlock(request));
    checkup.features.push_back(examine_supervisor(request));
    if (auto plain = rehearse(request)) {
        checkup.plain_run = std::move(plain->outcome);
    }
    return checkup;
}

} // namespace belljar::sandbox
