#include "belljar/sandbox/run.hpp"

#include "belljar/host/privileges.hpp"
#include "belljar/sandbox/launch.hpp"
#include "belljar/sandbox/scratch.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/watch/nesting.hpp"

namespace belljar::sandbox {
namespace {

using plan::Backend;

host::Features presume_features(const Request& request) {
    host::Features host = host::presume_features();
    // Only in the outer run's own directories can a nested run's programs all find what it makes.
    if (const std::string outer = watch::outer_temporary_directory(); !outer.empty()) {
        host.outer_supervisor = true;
        host.temporary = {{outer}};
    }
    if (request.run_as) {
        host.admin = false;
        host.only_ids = {::geteuid(), ::getegid()};
    }
    return host;
}

/// Only once Landlock is wanted, because asking can cost a process.
void ask_about_landlock(host::Features& host, const Request& request) {
    const bool wanted = request.options.backend ? request.options.backend == Backend::landlock
                                                : !host.no_namespaces.empty();
    if (wanted && host.landlock_abi == 0 && host.no_landlock.empty()) {
        const Result<int> abi = host::landlock_abi();
        host.landlock_abi = abi.value_or(0);
        host.no_landlock = abi ? "" : abi.error().message;
    }
}

/// The calls that the request's observers need trapped, if it has any that can be served.
std::optional<plan::Traps> traps_for(const watch::Observers& observers,
                                     const host::Features& host) {
    if (host.outer_supervisor ||
        !(observers.write || observers.bind || observers.read || observers.connect)) {
        return std::nullopt;
    }
    return (observers.read ? plan::Trapped::reads : 0U) |
           (observers.connect ? plan::Trapped::sockets : 0U);
}

/// Takes away the feature that a set-up found missing. Returns false if no other plan would help.
bool go_without(host::Features& host, const SetupFailure& failure, Backend backend) {
    const auto give_reason = [](std::string& reason, const std::string& text) {
        const bool is_new = reason.empty();
        reason = text;
        return is_new;
    };
    switch (failure.missing) {
    case Missing::nothing: return false;
    case Missing::directory: return host.cannot_create.insert(failure.subject).second;
    case Missing::pid_namespace: return std::exchange(host.pid_namespace, false);
    case Missing::subreaper: return std::exchange(host.subreaper, false);
    case Missing::listener:
        return give_reason(host.no_listener,
                           "another program holds this process tree's one seccomp listener, or "
                           "the kernel has none (" +
                               failure.message + ')');
    case Missing::scratch:
        host.no_temporary = host.no_temporary.empty() ? failure.message : host.no_temporary;
        return std::erase_if(host.temporary, [&](const host::TemporaryDirectory& each) {
                   return sys::is_within(failure.subject, each.path);
               }) != 0;
    case Missing::overlay:
        if (host.no_overlay.insert(failure.subject).second) {
            return true;
        }
        [[fallthrough]];
    case Missing::backend:
        return backend != Backend::none &&
               give_reason(backend == Backend::namespaces ? host.no_namespaces : host.no_landlock,
                           failure.message);
    }
    return false;
}

/// Plans for the best that the host may give, and for less each time that a set-up fails.
Result<Built> plan_and_launch(const Request& request) {
    constexpr int most_collisions = 20;
    host::Features host = presume_features(request);
    for (int collisions = 0; collisions < most_collisions;) {
        ask_about_landlock(host, request);
        auto plan = plan::make_plan({request.policy, *request.caller, request.options,
                                     request.command, host, host::real_disk(), Scratch::new_name(),
                                     ::isatty(request.stdio[1]) != 0, request.run_as.has_value(),
                                     traps_for(request.observers, host)});
        if (!plan) {
            return failure(plan);
        }
        Launched outcome = launch(request, host, *plan);
        if (outcome) {
            outcome->take(*plan, request.command.empty());
            return Built{std::move(host), std::move(*plan), std::move(*outcome)};
        }
        bool lowered = false;
        for (const SetupFailure& each : outcome.error()) {
            lowered = go_without(host, each, plan->backend) || lowered;
        }
        if (!lowered && !outcome.error().empty()) {
            return fail(outcome.error().front().message);
        }
        collisions += lowered ? 0 : 1;
    }
    return fail("cannot find a free name for the private directory");
}

} // namespace

Result<Outcome> run(const Request& request) {
    return plan_and_launch(request).map([](Built&& done) { return std::move(done.outcome); });
}

Result<Built> dry_run(Request request) {
    request.command.clear();
    request.options.keep = false;
    request.on_start = nullptr;
    request.on_end = nullptr;
    return plan_and_launch(request);
}

} // namespace belljar::sandbox
