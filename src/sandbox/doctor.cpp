#include "belljar/sandbox/doctor.hpp"

#include "belljar/sandbox/doctor_advice.hpp"
#include "belljar/sandbox/scratch.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::sandbox {
namespace {

using plan::Backend;

/// The last line of a refusal says what the kernel answered.
std::string reason_in(const Error& error) {
    const std::string_view line = sys::split(error.message, '\n').back();
    return std::string(sys::trim(line.substr(line.find(':') + 1)));
}

/// Without one, the supervisor keeps a private directory's shadow, which is slower.
Feature examine_overlays(Request request) {
    const std::string& project = request.policy.project;
    request.policy.paths.push_back(
        {policy::PathClass::private_, "./", project, {policy::Layer::flag, "belljar doctor"}});
    const auto tried = dry_run(request);
    const bool works = tried && tried->plan.mounts.at(project).type == plan::Mount::Type::overlay;
    return {"overlays", works,
            works ? "private directories at the kernel's speed" : "refused over " + project,
            "The supervisor shadows private directories instead."};
}

void examine_namespaces(Request request, const HostAdvice& advice, std::vector<Feature>& features) {
    request.options.backend = Backend::namespaces;
    const auto tried = dry_run(request);
    features.push_back({"namespaces", tried.has_value(),
                        tried ? "mounts, private /tmp" : reason_in(tried.error()),
                        advice.namespaces});
    if (!tried) {
        for (const char* name : {"overlays", "private network"}) {
            features.push_back({name, false, "needs namespaces"});
        }
        return;
    }
    features.push_back({"own processes", tried->host.pid_namespace,
                        "a pid namespace with a fresh /proc", advice.own_processes});
    features.push_back(examine_overlays(request));
    request.policy.network.value = policy::Network::private_;
    const auto network = dry_run(request);
    features.push_back({"private network", network.has_value(),
                        network ? "own loopback, own ports" : reason_in(network.error())});
}

Feature examine_landlock(Request request, const HostAdvice& advice) {
    request.options.backend = Backend::landlock;
    const auto tried = dry_run(request);
    return {"landlock", tried.has_value(),
            tried ? fmt::format("ABI {}", tried->host.landlock_abi) : reason_in(tried.error()),
            advice.landlock};
}

Feature examine_supervisor(Request request, const HostAdvice& advice) {
    request.options.watch = true;
    const auto tried = dry_run(request);
    const bool outer = tried && tried->host.outer_supervisor;
    return {"supervisor", tried.has_value(),
            !tried  ? "no seccomp listener to be had"
            : outer ? "that of the belljar around this one"
                    : "names the test that writes, and keeps the shadow",
            advice.supervisor};
}

/// What a run got wrong that made harmless writes, and then one to `ledger`. Empty if nothing.
std::string fault_in(const Outcome& outcome, const std::string& ledger) {
    if (::access(ledger.c_str(), F_OK) == 0) {
        return "a write to a ledger was NOT blocked";
    }
    if (outcome.ending != Ending::exited || outcome.status != 0) {
        return fmt::format("a shell that writes /dev/null and $TMPDIR {}",
                           outcome.ending == Ending::timed_out
                               ? "hung"
                               : fmt::format("ended with status {}", outcome.status));
    }
    return outcome.watched && outcome.blocked.empty() ? "a write to a ledger went unreported" : "";
}

/// Set-up can succeed on a host where watching then fails, so only a real command settles it.
Feature examine_real_run(Request request, bool& malfunctions) {
    const char* name = "real run";
    const auto place = Scratch::create();
    if (!place) {
        return {name, false, place.error().message};
    }
    const std::string ledger = place->path() + "/ledger";
    request.policy.paths.push_back({policy::PathClass::protect,
                                    place->path() + '/',
                                    "/",
                                    {policy::Layer::flag, "belljar doctor"}});
    request.policy.timeout.value = std::chrono::seconds(20);
    request.command = {"/bin/sh", "-c",
                       R"(exec 2>&-; echo > /dev/null && echo > "$TMPDIR/file" || exit
                          echo > "$0"; exit 0)",
                       ledger};
    const auto outcome = run(request);
    if (!outcome) {
        const auto lines = sys::split(outcome.error().message, '\n');
        return {name, false, "one with a ledger is refused",
                std::string(lines.at(lines.size() > 1 ? 1 : 0))};
    }
    if (outcome->ending == Ending::not_executed) {
        return {name, false, "not tried: " + outcome->exec_error};
    }
    const std::string fault = fault_in(*outcome, ledger);
    malfunctions = !fault.empty();
    return {name, fault.empty(),
            malfunctions       ? fault
            : outcome->watched ? "a write to a ledger was blocked and reported"
                               : "a write to a ledger was blocked, but cannot be reported"};
}

} // namespace

Checkup examine_host(const host::Caller& caller, const policy::Policy& policy) {
    const HostAdvice advice = advice_for_host(caller);
    Checkup checkup{.surroundings = advice.name};

    // With no rules, a refusal can only be the host's.
    Request plain{&caller};
    plain.policy.project = policy.project.empty() ? caller.directory : policy.project;
    Request unwatched = plain;
    unwatched.options.watch = false;
    examine_namespaces(unwatched, advice, checkup.features);
    checkup.features.push_back(examine_landlock(unwatched, advice));
    checkup.features.push_back(examine_supervisor(plain, advice));

    Request request = policy.project.empty() ? plain : Request{&caller, policy};
    auto built = dry_run(request);
    if (!built) {
        checkup.refusal = built.error().message;
        request = plain;
        built = dry_run(request);
    }
    if (!built) {
        request = unwatched;
        built = dry_run(request);
    }
    if (built) {
        checkup.run = std::move(built->outcome);
        checkup.features.push_back(examine_real_run(request, checkup.malfunctions));
    }
    return checkup;
}

} // namespace belljar::sandbox
