#include "belljar/plan/stages.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::plan {
namespace {

using host::FileType;

bool is_private(Access access) { return access == Access::discard || access == Access::empty; }

/// Shows what the command cannot do without, where an empty area such as /tmp would hide it.
class Revealer {
public:
    Revealer(Plan& plan, const Inputs& inputs) : plan_(plan), in_(inputs) {}

    void keep_links(const host::Resolved& file) {
        for (const host::Link& link : file.links) {
            if (hidden(link.path)) {
                plan_.links.push_back(link);
            }
        }
    }

    void show(const host::Resolved& file, const char* reason) {
        keep_links(file);
        if (file.type != FileType::missing && hidden(file.path)) {
            plan_.areas.add({file, Access::read_only, {policy::Layer::built_in, reason}});
        }
    }

    /// A file needs its directory: a ledger for rotation and side files, a script for its helpers.
    void show_with_directory(const host::Resolved& file, const char* reason) {
        if (file.type != FileType::directory && hidden(file.path)) {
            show(in_.disk.resolve(std::string(sys::parent_path(file.path))), reason);
        }
        show(file, reason);
    }

    /// A bin directory stands for the whole installation, such as a virtualenv.
    void show_programs(std::string_view directory, const char* reason) {
        if (!directory.starts_with('/') || !hidden(sys::normal_path(directory))) {
            return;
        }
        const host::Resolved file = in_.disk.resolve(std::string(directory));
        if (file.type == FileType::directory && sys::base_name(file.path) == "bin") {
            show(in_.disk.resolve(std::string(sys::parent_path(file.path))), reason);
        }
        show(file, reason);
    }

    /// Paths in the variables that the policy passes: PATH, VIRTUAL_ENV, a jobserver's FIFO.
    void show_variables() {
        constexpr std::string_view fifo = "--jobserver-auth=fifo:";
        for (const auto& [name, variable] : plan_.environment) {
            if (!variable.inherited || name == "XDG_RUNTIME_DIR") {
                continue;
            }
            std::string_view value = variable.value;
            if (const std::size_t at = value.find(fifo); name == "MAKEFLAGS" && at != value.npos) {
                value.remove_prefix(at + fifo.size());
                value = value.substr(0, value.find(' '));
            }
            for (const std::string_view part : sys::split(value, ':')) {
                show_programs(part, "named by a variable");
            }
        }
    }

    void show_command() {
        if (in_.command.empty() || in_.command[0].find('/') == std::string::npos) {
            return;
        }
        const std::string path = sys::join_path(in_.caller.directory, in_.command[0]);
        show_programs(sys::parent_path(path), "the command");
        show_with_directory(in_.disk.resolve(path), "the command");
    }

private:
    /// An empty HOME is the user's wish, so it hides all but what a rule names.
    bool hidden(const std::string& path) const {
        const Area& area = plan_.areas.at(path);
        return area.access == Access::empty && area.file.path != path && !area.users_own();
    }

    Plan& plan_;
    const Inputs& in_;
};

void reveal(Plan& plan, const std::vector<Rule>& rules, const Inputs& in) {
    Revealer revealer(plan, in);
    for (const auto& entry : plan.areas.all()) {
        revealer.keep_links(entry.second.file);
    }
    for (const Rule& rule : rules) {
        if (rule.kind == policy::PathClass::protect) {
            revealer.show_with_directory(rule.file, "holds a ledger");
        }
    }
    for (const std::string& path : {in.policy.git_top, in.caller.directory}) {
        if (!path.empty() && !sys::is_within(path, in.policy.project)) {
            revealer.show(in.disk.resolve(path), "working tree");
        }
    }
    revealer.show_variables();
    revealer.show_command();
}

/// An overlay does not show what is mounted beneath it, so each such mount gets its own.
void cover_submounts(Areas& areas, const host::Disk& disk) {
    for (const std::string& path : disk.mounts_beneath("/")) {
        if (const Area& around = areas.at(path); around.access == Access::discard) {
            const host::Resolved file = disk.resolve(path);
            const bool copyable =
                file.type == FileType::directory || file.type == FileType::regular;
            if (file.type != FileType::missing && !areas.all().contains(file.path)) {
                areas.add({file, copyable ? Access::discard : Access::read_only, around.origin});
            }
        }
    }
}

void give_up_overlays(Plan& plan, const Inputs& in) {
    for (auto& [path, area] : plan.areas.all()) {
        const bool special =
            area.file.type == FileType::channel || area.file.type == FileType::device;
        if (area.access != Access::discard ||
            !(special || path == "/" || in.site.no_overlay.contains(path))) {
            continue;
        }
        area.access = Access::read_only;
        const std::string sentence =
            fmt::format("{} ({}) is read-only, not private: this host cannot put an overlay on it.",
                        path, area.origin.text);
        if (area.users_own()) {
            plan.note(Severity::warning, sentence);
        } else {
            plan.note(Severity::gap, sentence);
        }
    }
}

void state_foreign_ids(Plan& plan, const Site& site) {
    for (const auto& [path, area] : plan.areas.all()) {
        if (area.access == Access::discard && area.directory && !site.can_copy(area.file)) {
            plan.note(Severity::gap,
                      fmt::format("{} ({}) belongs to another user or group; a write to "
                                  "anything in it that does too fails with EOVERFLOW.",
                                  path, area.origin.text));
        }
    }
}

/// Nothing can be mounted on a path that does not exist.
void settle_missing(Plan& plan) {
    plan.areas.drop_if([&](Area& area) {
        const Access around = plan.areas.around(area).access;
        if (area.access == Access::read_only || area.access == Access::protect) {
            area.by_name = !area.exists();
            return area.by_name && (around == Access::read_only || around == Access::protect);
        }
        // Inside a private area, a missing private path is private already.
        if (area.exists() || area.access == Access::write || !is_private(around)) {
            ask_for_placeholder(plan, area);
        }
        return !area.exists();
    });
}

} // namespace

void fit_to_namespaces(Plan& plan, const std::vector<Rule>& rules, const Inputs& inputs) {
    give_up_overlays(plan, inputs);
    reveal(plan, rules, inputs);
    drop_redundant(plan.areas);
    settle_missing(plan);
    // For an ordinary user, the kernel refuses an overlay that would hide a mount.
    if (!inputs.site.only_ids) {
        cover_submounts(plan.areas, inputs.disk);
    }
    give_up_overlays(plan, inputs);
    state_foreign_ids(plan, inputs.site);

    for (const std::string& path : inputs.options.hide) {
        const Area& area = plan.areas.at(path);
        if (area.access == Access::discard && area.file.path != path &&
            plan.ledgers.covering(path) == nullptr) {
            plan.hide.push_back(path);
        }
    }
    if (!inputs.site.pid_namespace) {
        plan.note(Severity::gap,
                  "The command sees, and can signal, the host's processes: this host "
                  "refuses a fresh /proc.");
    }
}

} // namespace belljar::plan
