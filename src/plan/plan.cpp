#include "belljar/plan/plan.hpp"

#include "belljar/plan/arguments.hpp"
#include "belljar/plan/stages.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::plan {
namespace {

/// Takes the best backend that the options allow, and notes why each better one is passed over.
Result<> choose_backend(Plan& plan, const Inputs& in) {
    const auto& named = in.options.backend;
    for (const auto& [backend, obstacle] : {std::pair(Backend::namespaces, &in.host.no_namespaces),
                                            std::pair(Backend::landlock, &in.host.no_landlock)}) {
        if (named && named != backend) {
            continue;
        }
        if (obstacle->empty()) {
            plan.backend = backend;
            return {};
        }
        plan.note(Severity::gap,
                  fmt::format("The {} backend is not available: {}.", name_of(backend), *obstacle));
    }
    plan.backend = Backend::none;
    if (in.options.best_effort) {
        return {};
    }
    return fail(fmt::format(
        "{}\nAllow user namespaces, or use Linux 5.13 or later with Landlock; `belljar doctor` "
        "says how.\n--best-effort runs with the environment and private directories alone.",
        named ? "the backend that --backend names cannot be set up"
              : "this host has nothing to enforce with"));
}

/// They go in the sandbox's own /tmp if it has one, and else in a directory of the host.
Result<> place_private_directories(Plan& plan, const Inputs& in) {
    std::string& root = plan.directories.root;
    root = "/tmp/belljar-" + in.run_name;
    plan.directories_on_disk = plan.backend != Backend::namespaces || in.options.keep ||
                               plan.areas.at(root).access != Access::empty;
    if (plan.directories_on_disk) {
        if (in.host.temporary.empty()) {
            return fail(in.host.no_temporary);
        }
        // Making and removing directories in memory takes a tenth of the time.
        const auto quick =
            std::ranges::find(in.host.temporary, true, &host::TemporaryDirectory::roomy_memory);
        const host::TemporaryDirectory& place =
            quick == in.host.temporary.end() || in.options.keep ? in.host.temporary[0] : *quick;
        root = fmt::format("{}/{}{}", place.base(in.caller.uid), in.options.keep ? kept_prefix : "",
                           in.run_name);
        plan.directories_noexec = place.noexec;
        plan.areas.add({{in.disk.resolve(root).path, host::FileType::directory},
                        Access::write,
                        {policy::Layer::built_in, "private directories"}});
    }
    if (const PathPattern* ledger = plan.ledgers.covering(root)) {
        return fail(fmt::format(
            "{}: the ledger {} holds the run's private directories; protect something narrower",
            ledger->origin, ledger->text()));
    }
    if (in.options.keep) {
        plan.note(Severity::notice, "kept the private directories in " + root);
    }
    return {};
}

Result<> choose_environment(Plan& plan, const Inputs& in) {
    const policy::Home home = in.policy.home.value;
    // Namespaces cover HOME where it is, if there is a directory to cover.
    const bool lacks_home = plan.home == "/" || !plan.areas.all().contains(plan.home);
    const bool moves_home = home == policy::Home::empty && (plan.backend != Backend::namespaces ||
                                                            (in.policy.strict.value && lacks_home));
    const bool home_is_read_only = plan.backend == Backend::landlock ||
                                   home == policy::Home::read_only ||
                                   in.host.no_overlay.contains(plan.home);
    plan.moved_home = moves_home ? plan.directories.home() : "";
    auto environment = make_environment(
        in.policy, in.caller, in.options,
        {plan.directories, in.terminal, home_is_read_only && !moves_home, moves_home});
    if (!environment) {
        return failure(environment);
    }
    plan.environment = std::move(*environment);
    plan.keep_fds = jobserver_fds(plan.environment);
    return check_services(in.policy, in.caller, plan.environment);
}

/// Refuses what only namespaces can give.
Result<> do_without_namespaces(Plan& plan, const Inputs& in) {
    if (in.poses) {
        return fail("running as another user needs the namespaces backend");
    }
    if (in.policy.network.value != policy::Network::private_) {
        return {};
    }
    return refuse(plan, in,
                  fmt::format("The network is not private ({}): that needs the namespaces backend.",
                              in.policy.network.origin.text),
                  "`belljar doctor` says how to get it; --network listed or host goes without.");
}

Result<> fit_to_backend(Plan& plan, const Rules& rules, const Inputs& in) {
    if (plan.backend == Backend::none) {
        plan.note(Severity::warning,
                  "No file or ledger is protected: this host has nothing to enforce with. "
                  "Only the environment and the private directories apply (--best-effort).");
        if (in.policy.network.value == policy::Network::listed) {
            plan.note(Severity::warning,
                      fmt::format("The listed network ({}) is not enforced either.",
                                  in.policy.network.origin.text));
        }
        return do_without_namespaces(plan, in);
    }
    reveal(plan, rules, in);
    if (plan.backend == Backend::namespaces) {
        fit_to_namespaces(plan, in);
    } else if (auto possible = do_without_namespaces(plan, in); possible) {
        fit_to_landlock(plan, rules, in);
    } else {
        return possible;
    }
    for (const Rule& rule : rules) {
        if (!rule.link_in_tmp.empty() && !in.host.cannot_create.contains(rule.file.path)) {
            plan.links.push_back(
                {sys::join_path(plan.directories.tmp(), rule.link_in_tmp), rule.file.path});
        }
    }
    return decide_supervision(plan, in);
}

Result<> check_containment(Plan& plan, const Inputs& in) {
    if (plan.pid_namespace || in.host.subreaper) {
        return {};
    }
    return refuse(plan, in, "Processes may outlive the run: this host has no subreapers.",
                  "`belljar doctor` says what it has.");
}

void choose_retry(Plan& plan, const Inputs& in) {
    const bool wanted =
        (plan.watch || in.host.outer_supervisor) && in.policy.retry_interrupted.value;
    plan.retry = wanted && !plan.directories_noexec;
    if (wanted && !plan.retry) {
        plan.note(Severity::gap,
                  "A signal can fail a watched call with EINTR: the library that prevents "
                  "that cannot be loaded, because the private directories are mounted noexec.");
    }
}

Result<> decide(Plan& plan, const Inputs& in) {
    const ExpandedRules expanded = expand_rules(in.policy, in.caller, in.disk);
    plan.project = in.policy.project;
    plan.home = in.caller.home.empty() ? "" : in.disk.resolve(in.caller.home).path;
    append(plan.notes, in.policy.notes);
    append(plan.notes, expanded.skipped);
    lay_out(plan, expanded.rules, in);
    return place_private_directories(plan, in)
        .and_then([&] { return choose_environment(plan, in); })
        .and_then([&] { return fit_to_backend(plan, expanded.rules, in); })
        .and_then([&] { return check_containment(plan, in); })
        .map([&] { choose_retry(plan, in); })
        .map([&] { hint_at_lost_arguments(plan, in); });
}

} // namespace

std::string_view name_of(Backend backend) {
    switch (backend) {
    case Backend::namespaces: return "namespaces";
    case Backend::landlock: return "landlock";
    case Backend::none: return "none";
    }
    return {};
}

Result<Plan> make_plan(const Inputs& inputs) {
    Plan plan;
    Result<> decided = choose_backend(plan, inputs);
    const Notes passed_over = plan.notes;
    decided = decided.and_then([&] { return decide(plan, inputs); });
    if (decided) {
        return plan;
    }
    std::string message = decided.error().message;
    for (const Note& note : passed_over) {
        message += '\n' + note.text;
    }
    return fail(std::move(message));
}

} // namespace belljar::plan
