#include "belljar/plan/stages.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::plan {
namespace {

using host::FileType;

bool is_special(const host::Resolved& file) {
    return file.type == FileType::channel || file.type == FileType::device;
}

/// An overlay does not show what is mounted beneath it, so each such mount gets its own.
void cover_submounts(Areas& areas, const host::Disk& disk) {
    for (const std::string& path : disk.mounts_beneath("/")) {
        if (Area area = areas.at(path); area.access == Access::discard) {
            area.file = disk.resolve(path);
            area.access = is_special(area.file) ? Access::read_only : Access::discard;
            if (area.exists() && !areas.all().contains(area.file.path)) {
                areas.add(std::move(area));
            }
        }
    }
}

void give_up_overlays(Plan& plan, const Inputs& in) {
    for (auto& [path, area] : plan.areas.all()) {
        if (area.access == Access::discard &&
            (is_special(area.file) || path == "/" || in.host.no_overlay.contains(path))) {
            make_read_only(area, in);
            plan.note(area.users_own() ? Severity::warning : Severity::gap,
                      name_of(area) +
                          " is read-only, not private: this host cannot put an overlay on it.");
        }
    }
}

/// Nothing can be mounted on a path that does not exist.
void settle_missing(Plan& plan, const Inputs& in) {
    plan.areas.drop_if([&](Area& area) {
        const Area& around = plan.areas.around(area);
        if (area.access == Access::read_only || area.access == Access::protect) {
            area.by_name = !area.exists();
            return area.by_name && area.guard == around.guard && around.access >= Access::read_only;
        }
        const bool private_already =
            !area.exists() && area.access != Access::write && around.guard == Guard::none &&
            (around.access == Access::discard || around.access == Access::empty);
        return private_already || !make_sure_of(plan, area, in);
    });
}

/// The sandbox is built in a tmpfs on /tmp, so /tmp needs a mount of its own to cover that. And
/// the host's /proc stays writable where there is no fresh one.
void add_fixed_mounts(Plan& plan, const Inputs& in) {
    const host::Resolved tmp = in.disk.resolve("/tmp");
    Area area = plan.areas.at(tmp.path);
    area.file = tmp;
    plan.areas.add(std::move(area));
    if (!plan.pid_namespace) {
        plan.areas.add({{"/proc", FileType::directory}, Access::write});
        plan.note(Severity::gap, "The command sees, and can signal, the host's processes: this "
                                 "host refuses a fresh /proc.");
    }
}

/// What a sandbox writes is kept in memory, with two exceptions. A cgroup's cap counts that memory.
/// And an overlay marks a removed directory with an attribute that an older tmpfs takes only from
/// root.
void choose_storage(Plan& plan, const Inputs& in) {
    const bool tmpfs_falls_short =
        plan.user_namespace && !in.host.tmpfs_holds_layers &&
        std::ranges::any_of(plan.areas.all(), [](const auto& entry) {
            return entry.second.access == Access::discard && entry.second.directory;
        });
    const host::TemporaryDirectory* place = nullptr;
    for (const host::TemporaryDirectory& each : in.host.temporary) {
        if (place == nullptr || (each.holds_layers && !each.noexec &&
                                 (!place->holds_layers || each.path == "/var/tmp"))) {
            place = &each;
        }
    }
    if (place != nullptr) {
        plan.temporary_in_storage = in.host.memory_capped;
        plan.directories_noexec |= plan.temporary_in_storage && place->noexec;
        plan.layers_in_storage =
            place->holds_layers && (tmpfs_falls_short || in.host.memory_capped);
    }
    if (plan.temporary_in_storage || plan.layers_in_storage) {
        plan.storage = fmt::format("{}/{}-store", place->base(in.caller.uid), in.run_name);
    }
    if (tmpfs_falls_short && !plan.layers_in_storage) {
        plan.note(Severity::gap, "A directory that exists in a private path cannot be removed: "
                                 "that needs Linux 6.6, or room on a disk in /var/tmp.");
    }
}

void state_what_ids_lose(Plan& plan, const Inputs& in) {
    for (const auto& [path, area] : plan.areas.all()) {
        if (area.access == Access::discard && area.directory && area.exists() &&
            !in.host.can_copy(area.file)) {
            plan.note(Severity::gap,
                      name_of(area) + " belongs to another user or group; a write to anything in "
                                      "it that does too fails with EOVERFLOW.");
        }
    }
    if (in.caller.uid == 0 && plan.user_namespace) {
        plan.note(Severity::gap, "Root is in a user namespace, so it cannot make devices or bind "
                                 "the host's low ports.");
    }
    plan.hides_owners = in.host.only_ids.has_value();
    if (plan.hides_owners) {
        plan.failure_notes.push_back(
            {Severity::gap, "Files of other users and groups show as nobody's, and chgrp to a "
                            "second group fails; --backend landlock has the real owners."});
    }
}

} // namespace

void fit_to_namespaces(Plan& plan, const Inputs& in) {
    plan.user_namespace = !in.host.admin;
    plan.pid_namespace = in.host.pid_namespace;
    plan.private_network = in.policy.network.value == policy::Network::private_;

    give_up_overlays(plan, in);
    drop_redundant(plan.areas);
    settle_missing(plan, in);
    // For an ordinary user, the kernel refuses an overlay that would hide a mount.
    if (!in.host.only_ids) {
        cover_submounts(plan.areas, in.disk);
        give_up_overlays(plan, in);
    }
    add_fixed_mounts(plan, in);
    choose_storage(plan, in);
    state_what_ids_lose(plan, in);

    for (const std::string& path : in.options.hide) {
        const Area& area = plan.areas.at(path);
        if (area.access == Access::discard && area.file.path != path &&
            plan.ledgers.covering(path) == nullptr) {
            plan.removals.push_back(path);
        }
    }
}

} // namespace belljar::plan
