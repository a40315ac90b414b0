#include "belljar/plan/stages.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::plan {
namespace {

constexpr int abi_with_truncate = 3;
constexpr int abi_with_scopes = 6;

/// Whether the supervisor keeps this row's shadow in front of real files, which any program may
/// then look up. What is written in an empty directory needs no trap.
bool needs_lookups(const Row& row, const Plan& plan) {
    if (row.kind != Kind::hide && row.kind != Kind::private_) {
        return false;
    }
    const Mount::Type mount = plan.mounts.at(row.file.path).type;
    return mount != Mount::Type::empty && (row.kind == Kind::hide || mount != Mount::Type::overlay);
}

/// Mounts take care of the empty directories, if there are any.
bool leads_to_absent(const host::Resolved& target, const Plan& plan) {
    const auto is_absent = [&](const std::string& path) {
        return plan.mounts.at(path).type == Mount::Type::empty
                   ? plan.backend == Backend::landlock
                   : plan.table.seen_by(path).kind == Kind::hide;
    };
    return is_absent(target.path) ||
           std::ranges::any_of(target.links, is_absent, &host::Link::path);
}

/// Whether a mount or a Landlock rule lets the command change something that this row matches.
bool is_open_to_kernel(const Row& row, const Plan& plan) {
    const bool mounts = plan.backend == Backend::namespaces;
    return std::ranges::any_of(plan.mounts.all(), [&](const auto& entry) {
        const auto& [path, mount] = entry;
        const bool holds_row = sys::is_within(row.file.path, path) &&
                               (!mounts || &plan.mounts.at(row.file.path) == &mount);
        const auto is_row = [&](const Row& each) { return &each == &row; };
        return mount.type == Mount::Type::writable &&
               (holds_row || (!row.glob.empty() && plan.table.beneath(path, is_row) != nullptr));
    });
}

/// What does not hold of a row without the supervisor; empty if it all does.
std::string shortfall_of(const Row& row, const Plan& plan, const Inputs& in) {
    const bool channel = row.file.type == host::FileType::channel;
    const bool truncates =
        plan.backend == Backend::landlock && in.host.landlock_abi < abi_with_truncate;
    if (row.kind == Kind::protect && row.file.type != host::FileType::link &&
        (channel || truncates || is_open_to_kernel(row, plan))) {
        return fmt::format("The ledger {} is not protected", row.name());
    }
    if (row.kind == Kind::hide && needs_lookups(row, plan)) {
        return row.name() + " is not hidden";
    }
    if (!row.is_real() && row.kind != Kind::empty && is_open_to_kernel(row, plan)) {
        return row.name() + " is writable";
    }
    return "";
}

} // namespace

/// Each group of calls costs time, so it is trapped only if something here depends on it.
void brief_supervisor(Plan& plan, const Inputs& in) {
    const policy::Policy& policy = in.policy;
    plan.reachable = policy.connect;
    for (policy::Address& address : plan.reachable) {
        if (address.host.starts_with('/')) {
            address.host = in.disk.resolve(address.host).path;
        }
    }
    plan.ledger_writes_fail = policy.on_ledger_write.value == policy::OnLedgerWrite::fail;
    plan.discarded_writes_fail = policy.on_discarded_write.value == policy::OnDiscardedWrite::fail;
    plan.known = policy.known;
    plan.learning = in.options.update_known;
    plan.finds_nested = policy.finds_nested;
    plan.policy_files = policy.other_files;
    plan.policy_files.push_back(policy.file);

    const auto& rows = plan.table.rows();
    const auto is_socket = [](const Row& row) {
        return row.kind == Kind::protect &&
               (row.file.type == host::FileType::channel || row.text().ends_with(".sock"));
    };
    if (plan.network.value != policy::Network::host || std::ranges::any_of(rows, is_socket)) {
        plan.traps |= Trapped::sockets;
    }
    const bool landlock = plan.backend == Backend::landlock;
    if (!plan.table.shadowed_project.empty() || !plan.known.all().empty() ||
        (landlock && !plan.preload) ||
        std::ranges::any_of(rows, [&](const Row& row) { return needs_lookups(row, plan); })) {
        plan.traps |= Trapped::lookups;
    }
    for (const std::string& link : policy.links) {
        if ((landlock || (plan.traps & Trapped::lookups) != 0) &&
            leads_to_absent(in.disk.resolve(link), plan)) {
            plan.links_to_absent.push_back(link);
        }
    }
    if (in.caller.uid == 0 && !in.host.only_ids) {
        plan.traps |=
            Trapped::identity | (in.host.can_trace || plan.user_namespace ? 0U : Trapped::moves);
    }
    plan.scope_signals = landlock && in.host.landlock_abi >= abi_with_scopes;
    plan.traps |= landlock && !plan.scope_signals ? Trapped::signals : 0U;
    plan.traps |= landlock && !in.host.outer_supervisor ? Trapped::truncation : 0U;
    plan.traps |= in.observers.value_or(0);
}

Result<> check_kernel_alone(Plan& plan, const Inputs& in) {
    const bool chosen = in.options.watch == false;
    const std::string cause = chosen ? "--no-watch was given" : in.host.no_listener;
    if (!chosen) {
        if (auto allowed = refuse(plan, in, fmt::format("Nothing is watched: {}.", cause),
                                  "Run belljar outside it. With the kernel alone,");
            !allowed) {
            return allowed;
        }
    }
    plan.note(Severity::warning,
              "Without the supervisor, the kernel alone enforces the paths. Refused writes go "
              "unreported, and links and sockets are not guarded. Only an existing `write` path is "
              "writable, and belljar.known has no effect.");
    if (plan.network.value == policy::Network::listed) {
        plan.note(Severity::warning, fmt::format("The listed network ({}) is not enforced: {}.",
                                                 plan.network.origin.text, cause));
    }
    if (plan.backend == Backend::landlock) {
        plan.scope_signals = in.host.landlock_abi >= abi_with_scopes;
        plan.note(Severity::gap,
                  fmt::format("Landlock does not block changes to a file's mode, owner, times or "
                              "attributes{}, and leaves /tmp, /var/tmp and /dev/shm to be shared.",
                              in.host.landlock_abi < abi_with_truncate
                                  ? ", or on this kernel truncation"
                                  : ""));
    }
    for (const Row& row : plan.table.rows()) {
        const std::string shortfall = shortfall_of(row, plan, in);
        const std::string text =
            fmt::format("{}: it needs the supervisor, and {}.", shortfall, cause);
        if (shortfall.empty() && row.kind == Kind::private_ && needs_lookups(row, plan)) {
            plan.note(row.is_users() ? Severity::warning : Severity::gap,
                      fmt::format("{} is read-only, not private: {}.", row.name(), cause));
        } else if (!shortfall.empty() && !row.is_users()) {
            plan.note(Severity::gap, text);
        } else if (!shortfall.empty()) {
            if (auto allowed = refuse(plan, in, text, "Leave out --no-watch."); !allowed) {
                return allowed;
            }
        }
    }
    return {};
}

} // namespace belljar::plan
