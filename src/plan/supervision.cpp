#include "belljar/plan/stages.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::plan {
namespace {

using host::FileType;

constexpr int abi_with_truncate = 3;

bool is_open(const Area& area) { return area.access == Access::write || area.by_name; }

/// Whether mounts or Landlock alone keep every write from the real ledger.
bool is_covered(const PathPattern& ledger, const Plan& plan, const Inputs& in) {
    if (ledger.type == FileType::channel || ledger.type == FileType::device ||
        (plan.backend == Backend::landlock && in.host.landlock_abi < abi_with_truncate) ||
        is_open(plan.areas.at(ledger.path))) {
        return false;
    }
    return plan.areas.find_beneath(ledger.path, [&](const Area& area) {
        return is_open(area) && plan.ledgers.beneath(area.file.path) != nullptr;
    }) == nullptr;
}

/// What only the supervisor can enforce, besides ledgers and read-only paths. Empty if nothing.
std::string allowlist_in_force(const Plan& plan, const Inputs& in) {
    const policy::Policy& policy = in.policy;
    if (policy.strict.value) {
        return fmt::format("Strict mode ({})", policy.strict.origin.text);
    }
    if (policy.project_access.value == policy::Project::protect) {
        return fmt::format("The protected project ({})", policy.project_access.origin.text);
    }
    if (policy.network.value == policy::Network::listed) {
        return fmt::format("The listed network ({})", policy.network.origin.text);
    }
    return plan.hidden.empty() ? ""
                               : fmt::format("The hide rule ({})", plan.hidden.all()[0].origin);
}

/// The files that hold the rules, if those protect anything.
std::vector<host::Resolved> policy_files(const Inputs& in) {
    const policy::Policy& policy = in.policy;
    const bool guards = policy.strict.value ||
                        policy.project_access.value == policy::Project::protect ||
                        std::ranges::any_of(policy.paths, [](const policy::PathRule& rule) {
                            return rule.kind == policy::PathClass::protect && !rule.personal &&
                                   rule.origin.layer == policy::Layer::file;
                        });
    std::vector<std::string> paths = policy.other_files;
    paths.insert(paths.end(), {policy.file, policy.known_file});
    std::vector<host::Resolved> files;
    for (const std::string& path : paths) {
        if (guards && !path.empty()) {
            files.push_back(in.disk.resolve(path));
        }
    }
    return files;
}

/// Says what is lost without the supervisor, and what cannot be done without it.
class Unwatched {
public:
    Unwatched(Plan& plan, const Inputs& in)
        : plan_(plan), in_(in), chosen_(in.options.watch == false),
          cause_(chosen_ ? "--no-watch was given" : in.host.no_listener) {}

    /// Returns a sentence for each rule that does not hold.
    std::vector<std::string> shortfalls() {
        if (in_.options.watch == true) {
            shortfalls_.push_back(fmt::format("Nothing is watched: {}.", cause_));
        }
        if (const std::string allowlist = allowlist_in_force(plan_, in_); !allowlist.empty()) {
            lacks(allowlist + " is not enforced");
        }
        check_ledgers();
        check_areas();
        state_gaps();
        return std::move(shortfalls_);
    }

private:
    void lacks(const std::string& what) {
        shortfalls_.push_back(fmt::format("{}: it needs the supervisor, and {}.", what, cause_));
    }

    void check_ledgers() {
        const bool mounts = plan_.backend == Backend::namespaces;
        for (const PathPattern& ledger : plan_.ledgers.all()) {
            if (ledger.type == FileType::link || is_covered(ledger, plan_, in_)) {
                continue;
            }
            const std::string name = fmt::format("{} ({})", ledger.text(), ledger.origin);
            if (chosen_ && mounts && ledger.glob.empty() && ledger.type == FileType::regular) {
                plan_.areas.add({in_.disk.resolve(ledger.path),
                                 Access::protect,
                                 {policy::Layer::file, ledger.origin}});
                plan_.note(Severity::warning,
                           fmt::format("Only a mount protects {}; that does not cover its side "
                                       "files, or outlast its rotation.",
                                       name));
            } else {
                lacks(fmt::format("The ledger {} is not protected", name));
            }
        }
        for (const host::Resolved& file : policy_files(in_)) {
            if (file.type == FileType::regular && is_open(plan_.areas.at(file.path))) {
                Area area{file, Access::read_only, {policy::Layer::built_in, "a policy file"}};
                area.by_name = !mounts;
                area.needed = false;
                plan_.areas.add(std::move(area));
            }
        }
    }

    void check_areas() {
        for (const auto& [path, area] : plan_.areas.all()) {
            if (!area.by_name || area.access == Access::protect) {
                continue;
            }
            if (area.needed) {
                lacks(name_of(area) + " is not read-only");
            } else {
                plan_.note(Severity::gap, name_of(area) +
                                              " is writable: only the supervisor could make it "
                                              "read-only, and --watch turns that on.");
            }
        }
    }

    void state_gaps() {
        if (!plan_.ledgers.empty()) {
            plan_.note(chosen_ ? Severity::gap : Severity::warning,
                       fmt::format("Attempts to write a ledger go unreported, and its links and "
                                   "sockets are not guarded: {}.",
                                   cause_));
        }
        if (plan_.backend == Backend::landlock) {
            plan_.note(Severity::gap,
                       fmt::format("Landlock does not block changes to a file's mode, owner, "
                                   "times or attributes{}; the supervisor would.",
                                   in_.host.landlock_abi < abi_with_truncate
                                       ? ", or on this kernel truncation"
                                       : ""));
        }
    }

    Plan& plan_;
    const Inputs& in_;
    bool chosen_;
    std::string cause_;
    std::vector<std::string> shortfalls_;
};

/// Each group of calls costs time, so it is trapped only if something here depends on it.
void choose_traps(Plan& plan, const Inputs& in) {
    const auto is_socket = [](const PathPattern& ledger) {
        return ledger.type == FileType::channel || ledger.text().ends_with(".sock");
    };
    const auto may_exist = [&](const PathPattern& hidden) {
        return hidden.glob.find("**") != std::string::npos ||
               !expand_glob(hidden.path, hidden.glob, in.disk).empty();
    };
    if (plan.reachable || std::ranges::any_of(plan.ledgers.all(), is_socket)) {
        plan.traps |= Trapped::sockets;
    }
    if (std::ranges::any_of(plan.hidden.all(), may_exist)) {
        plan.traps |= Trapped::reads | Trapped::lookups;
    }
    if (in.caller.uid == 0 && !in.host.only_ids) {
        plan.traps |=
            Trapped::identity | (in.host.can_trace || plan.user_namespace ? 0U : Trapped::moves);
    }
    plan.traps |= in.observers.value_or(0);
}

void brief_supervisor(Plan& plan, const Inputs& in) {
    const policy::Policy& policy = in.policy;
    for (const host::Resolved& file : policy_files(in)) {
        plan.ledgers.add({file.path, "", policy_file_origin, file.type, true});
    }
    if (policy.network.value == policy::Network::listed) {
        plan.network_origin = policy.network.origin.text;
        plan.reachable = policy.connect;
        for (policy::Address& address : *plan.reachable) {
            if (address.host.starts_with('/')) {
                address.host = in.disk.resolve(address.host).path;
            }
        }
    }
    plan.ledger_writes_fail = policy.on_ledger_write.value == policy::OnLedgerWrite::fail;
    plan.known = policy.known;
    plan.learning = in.options.update_known;
    plan.drafting = in.options.drafting;
    plan.finds_nested = policy.finds_nested;
    plan.policy_files = policy.other_files;
    plan.policy_files.push_back(policy.file);
    choose_traps(plan, in);
}

} // namespace

Result<> decide_supervision(Plan& plan, const Inputs& in) {
    const auto needs_supervisor = [](const auto& entry) {
        return entry.second.by_name && entry.second.needed;
    };
    const bool wanted = in.options.watch.value_or(
        !plan.ledgers.empty() || in.observers || !allowlist_in_force(plan, in).empty() ||
        std::ranges::any_of(plan.areas.all(), needs_supervisor));
    plan.watch = wanted && in.host.no_listener.empty();
    if (plan.watch) {
        brief_supervisor(plan, in);
        return {};
    }
    const char* remedy = !in.options.watch   ? "Run belljar outside it."
                         : *in.options.watch ? "Leave out --watch."
                                             : "Leave out --no-watch.";
    for (const std::string& shortfall : Unwatched(plan, in).shortfalls()) {
        if (auto refused = refuse(plan, in, shortfall, remedy); !refused) {
            return refused;
        }
    }
    return {};
}

} // namespace belljar::plan
