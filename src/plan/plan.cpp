#include "belljar/plan/plan.hpp"

#include "belljar/plan/layout.hpp"
#include "belljar/plan/stages.hpp"
#include "belljar/sys/path.hpp"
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

/// The rows that a verb asks for.
void add_verbs_rows(Plan& plan, const Inputs& in) {
    const policy::Origin origin{policy::Layer::flag, "belljar"};
    const auto stays = [](const Row& row) {
        return row.kind == Kind::protect || row.kind == Kind::read_only;
    };
    for (const std::string& path : in.options.hide) {
        if (!stays(row_of(plan.table.decide(Question{path}))) &&
            plan.table.rooted_beneath(path, stays) == nullptr) {
            plan.table.add({Kind::hide, {path}, origin});
        }
    }
    for (const std::string& path : in.options.exchange) {
        plan.table.add({Kind::write, in.disk.resolve(path), origin, Role::exchange});
    }
    if (in.options.shadow_project || in.options.update_known) {
        plan.table.shadowed_project = plan.project;
    }
}

/// They go in the sandbox's own /tmp if it has one, and else in a directory of the host. A cgroup's
/// memory cap would count what is in a tmpfs.
Result<> place_private_directories(Plan& plan, const Inputs& in) {
    std::string& root = plan.directories.root;
    root = "/tmp/belljar-" + in.run_name;
    plan.directories_on_disk = plan.backend != Backend::namespaces || in.options.keep ||
                               (in.host.memory_capped && !in.host.temporary.empty()) ||
                               plan.table.seen_by(root).kind != Kind::empty;
    if (plan.directories_on_disk) {
        if (in.host.temporary.empty()) {
            return fail(in.host.no_temporary);
        }
        // Making and removing directories in memory takes a tenth of the time.
        const auto quick =
            std::ranges::find(in.host.temporary, true, &host::TemporaryDirectory::roomy_memory);
        const host::TemporaryDirectory& place =
            quick == in.host.temporary.end() || in.options.keep ? in.host.temporary[0] : *quick;
        // The base may be a link that someone has planted, which Scratch then finds.
        const host::TemporaryDirectory resolved{in.disk.resolve(place.path).path};
        root = fmt::format("{}/{}{}", resolved.base(in.caller.uid),
                           in.options.keep ? kept_prefix : "", in.run_name);
        plan.directories_noexec = place.noexec;
    }
    plan.table.add({Kind::write,
                    {root, host::FileType::directory},
                    {policy::Layer::flag, "private directories"},
                    Role::private_directories});
    if (const Row& row = row_of(plan.table.decide(Question{root})); row.kind == Kind::protect) {
        return fail(fmt::format(
            "{}: the ledger {} holds the run's private directories; protect something narrower",
            row.origin.text, row.text()));
    }
    if (in.options.keep) {
        plan.note(Severity::notice, "kept the private directories in " + root);
    }
    return {};
}

Result<> choose_environment(Plan& plan, const Inputs& in) {
    const policy::Home home = in.policy.home.value;
    // Namespaces cover HOME where it is, if there is a directory to cover.
    const bool has_home = std::ranges::count(plan.table.rows(), Role::home, &Row::role) > 0;
    const bool mounts = plan.backend == Backend::namespaces;
    const bool moves_home = home == policy::Home::empty && (!mounts || !has_home);
    const bool refuses_home = home == policy::Home::read_only || (!mounts && !plan.watch);
    auto environment =
        make_environment(in.policy, in.caller, in.options,
                         {plan.directories, in.terminal, refuses_home && !moves_home, moves_home});
    if (!environment) {
        return failure(environment);
    }
    plan.environment = std::move(*environment);
    plan.keep_fds = jobserver_fds(plan.environment);
    Result<> checked = check_services(in.policy, in.caller, plan.environment);
    if (!checked && in.command.empty()) {
        const std::string& reason = checked.error().message;
        plan.note(Severity::warning, "A run is refused: " + reason.substr(0, reason.find('\n')));
        return {};
    }
    return checked;
}

void use_namespaces(Plan& plan, const Inputs& in) {
    plan.user_namespace = !in.host.admin;
    plan.pid_namespace = in.host.pid_namespace;
    plan.private_network = plan.network.value == policy::Network::private_;
    if (!plan.pid_namespace) {
        plan.note(Severity::gap, "The command sees, and can signal, the host's processes: this "
                                 "host refuses a fresh /proc.");
    }
    if (in.caller.uid == 0 && plan.user_namespace) {
        plan.note(Severity::gap, "Root is in a user namespace, so it cannot make devices or bind "
                                 "the host's low ports.");
    }
    if (in.host.only_ids) {
        plan.failure_notes.push_back(
            {Severity::gap, "Files of other users and groups show as nobody's, and chgrp to a "
                            "second group fails; --backend landlock has the real owners."});
    }
}

/// Refuses what only namespaces can give, and says what else is different.
Result<> do_without_namespaces(Plan& plan, const Inputs& in) {
    if (in.as_other_user) {
        return fail("running as another user needs the namespaces backend");
    }
    if (plan.backend == Backend::none) {
        plan.note(Severity::warning,
                  "No file or ledger is protected: this host has nothing to enforce with. "
                  "Only the environment and the private directories apply (--best-effort).");
        if (plan.network.value == policy::Network::listed) {
            plan.note(Severity::warning,
                      fmt::format("The listed network ({}) is not enforced either.",
                                  plan.network.origin.text));
        }
    } else {
        plan.note(Severity::gap,
                  "Landlock cannot mount. To Go and static programs, and through a link outside or "
                  "deep in the checkout, the real HOME stays readable, and so does what was in "
                  "/tmp. A new name in /tmp is real until the run ends.");
        plan.note(Severity::gap, "The host's processes are visible, and its message queues and "
                                 "System V objects are in reach: Landlock has no namespaces.");
        if (in.caller.uid != 0) {
            plan.note(Severity::gap,
                      "Set-uid programs such as sudo gain no privilege under Landlock.");
        }
    }
    if (plan.network.value != policy::Network::private_) {
        return {};
    }
    return refuse(plan, in,
                  fmt::format("The network is not private ({}): that needs the namespaces backend.",
                              plan.network.origin.text),
                  "`belljar doctor` says how to get it; --network listed or host goes without.");
}

/// A supervisor makes a missing path when it is first written, and has the keeper show it.
void choose_directories_to_make(Plan& plan, const Rules& rules, const Inputs& in) {
    if ((plan.watch && !in.host.outer_supervisor) || in.command.empty()) {
        return;
    }
    for (const Rule& rule : rules) {
        if (rule.slash && rule.origin.layer >= policy::Layer::file && rule.glob.empty() &&
            !rule.file.exists() && std::holds_alternative<Real>(plan.table.decide(rule.file)) &&
            !in.host.cannot_create.contains(rule.file.path)) {
            plan.directories_to_make.push_back(rule.file.path);
        }
    }
}

void choose_preload(Plan& plan, const Inputs& in) {
    const bool wanted = plan.watch && in.policy.retry_interrupted.value;
    plan.preload = wanted && !plan.directories_noexec;
    if (wanted && !plan.preload) {
        plan.note(Severity::gap,
                  "A signal can fail a watched call with EINTR: the library that prevents "
                  "that cannot be loaded, because the private directories are mounted noexec.");
    }
}

Result<> enforce(Plan& plan, const Rules& rules, const Inputs& in) {
    reveal(plan, rules, in);
    choose_directories_to_make(plan, rules, in);
    plan_mounts(plan, in);
    choose_preload(plan, in);
    if (!plan.watch) {
        return check_kernel_alone(plan, in);
    }
    brief_supervisor(plan, in);
    return {};
}

Result<> check_containment(Plan& plan, const Inputs& in) {
    if (plan.pid_namespace || in.host.subreaper) {
        return {};
    }
    return refuse(plan, in, "Processes may outlive the run: this host has no subreapers.",
                  "`belljar doctor` says what it has.");
}

void point_out_overruled_rules(Plan& plan) {
    for (const Row& row : plan.table.rows()) {
        if (row.is_users() && row.role == Role::none && row.kind != Kind::protect &&
            row.kind != Kind::hide) {
            const Row& winner = row_of(plan.table.decide(row.file));
            if (winner.kind == Kind::protect) {
                plan.failure_notes.push_back(
                    {Severity::notice,
                     fmt::format("The rule for {} has no effect: protect ({}) wins over it.",
                                 row.name(), winner.origin.text)});
            }
        }
    }
}

Result<> decide(Plan& plan, const Inputs& in) {
    Layout layout = lay_out(in.policy, in.caller, in.disk);
    plan.table = std::move(layout.table);
    plan.project = in.policy.project;
    plan.git_top = in.policy.git_top;
    plan.home = in.caller.home.empty() ? "" : in.disk.resolve(in.caller.home).path;
    plan.network = in.policy.network;
    // An outer supervisor carries calls out, past any sandbox whose rules it has not been given.
    plan.watch = plan.backend != Backend::none && in.host.no_listener.empty() &&
                 (in.options.watch != false || in.host.outer_supervisor);
    append(plan.notes, in.policy.notes);
    append(plan.notes, layout.notes);
    point_out_overruled_rules(plan);
    add_verbs_rows(plan, in);
    if (plan.backend == Backend::namespaces) {
        use_namespaces(plan, in);
    } else if (auto possible = do_without_namespaces(plan, in); !possible) {
        return possible;
    }
    return place_private_directories(plan, in)
        .and_then([&] { return choose_environment(plan, in); })
        .and_then([&] {
            return plan.backend == Backend::none ? Result<>() : enforce(plan, layout.rules, in);
        })
        .map([&] { add_private_tool_files(plan, in); })
        .and_then([&] { return check_containment(plan, in); })
        .map([&] { hint_at_lost_arguments(plan, in); });
}

} // namespace

Result<> refuse(Plan& plan, const Inputs& in, const std::string& shortfall,
                std::string_view remedy) {
    if (!in.options.best_effort) {
        return fail(fmt::format("refusing to run with less protection than was asked for\n{}\n{} "
                                "--best-effort runs as it is.",
                                shortfall, remedy));
    }
    plan.note(Severity::warning, shortfall);
    return {};
}

std::string spell(const std::string& path, const std::string& project, const std::string& home) {
    if (sys::is_within(path, project) && project != "/") {
        const std::string_view rest = path == project ? "." : sys::short_path(path, project);
        return (rest.starts_with('~') ? "./" : "") + std::string(rest);
    }
    return sys::is_within(path, home) && home != "/" ? '~' + path.substr(home.size()) : path;
}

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
