#include "belljar/plan/stages.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::plan {
namespace {

using host::FileType;
using policy::Layer;
using policy::PathClass;

policy::Origin built_in(std::string text) { return {Layer::built_in, std::move(text)}; }

void add_if_there(Areas& areas, host::Resolved file, Access access, policy::Origin origin) {
    if (file.type != FileType::missing && file.path != "/") {
        areas.add({std::move(file), access, std::move(origin)});
    }
}

Access home_access(policy::Home home) {
    switch (home) {
    case policy::Home::private_: return Access::discard;
    case policy::Home::read_only: return Access::read_only;
    case policy::Home::empty: return Access::empty;
    }
    return Access::read_only;
}

/// A default gives way to the project and HOME where it names the same directory.
void add_default(Areas& areas, const host::Resolved& file, Access access, const char* reason) {
    if (!areas.all().contains(file.path)) {
        add_if_there(areas, file, access, built_in(reason));
    }
}

void add_defaults(Areas& areas, const Inputs& in) {
    const host::Resolved home = in.disk.resolve(in.caller.home.empty() ? "/" : in.caller.home);
    const bool mounts = in.site.backend == Backend::namespaces;
    const host::Resolved tmp = in.disk.resolve("/tmp");
    // Containers often set HOME=/tmp; it is then no more than /tmp.
    if (home.type == FileType::directory && home.path != tmp.path) {
        const auto& choice = in.policy.home;
        add_if_there(areas, home, home_access(choice.value),
                     choice.origin.layer == Layer::built_in ? built_in("HOME") : choice.origin);
    }
    // A project that holds HOME is written only where a rule says so.
    if (!sys::is_within(home.path, in.policy.project) || home.path == tmp.path) {
        add_if_there(areas, in.disk.resolve(in.policy.project), Access::write, built_in("project"));
    }
    const Access shared = mounts ? Access::empty : Access::write;
    add_default(areas, tmp, shared, "default");
    for (const char* path : {"/var/tmp", "/dev/shm"}) {
        add_default(areas, in.disk.resolve(path), shared, "default");
    }
    if (!mounts) {
        return;
    }
    const std::string usual = fmt::format("/run/user/{}", in.caller.uid);
    add_default(areas, in.disk.resolve(usual), Access::empty, "runtime directory");
    const std::string* runtime = in.caller.variable("XDG_RUNTIME_DIR");
    if (runtime != nullptr && runtime->starts_with('/') && *runtime != usual) {
        const host::Resolved file = in.disk.resolve(*runtime);
        if (file.type == FileType::directory && file.owner == in.caller.uid) {
            add_default(areas, file, Access::empty, "runtime directory");
        }
    }
}

/// The path that a git pointer file holds after `label`, relative to that file.
std::optional<host::Resolved> follow_pointer(const std::string& file, std::string_view label,
                                             const host::Disk& disk) {
    const auto text = disk.read(file);
    if (!text || !text->starts_with(label)) {
        return std::nullopt;
    }
    const std::string_view path = sys::trim(std::string_view(*text).substr(label.size()));
    return disk.resolve(sys::join_path(sys::parent_path(file), path));
}

/// .git, and for a worktree or a submodule the directories that it points to. They are read-only
/// unless a rule names .git, which then goes for them all.
void add_git(Areas& areas, const std::vector<Rule>& rules, const Inputs& in) {
    if (in.policy.git_top.empty()) {
        return;
    }
    std::vector<host::Resolved> files{in.disk.resolve(sys::join_path(in.policy.git_top, ".git"))};
    if (files[0].type == FileType::regular) {
        if (const auto own = follow_pointer(files[0].path, "gitdir:", in.disk)) {
            files.push_back(follow_pointer(own->path + "/commondir", "", in.disk).value_or(*own));
        }
    }
    Area area{{}, Access::read_only, built_in("git directory")};
    area.needed = false;
    const std::string in_project = sys::join_path(in.policy.project, ".git");
    for (const Rule& rule : rules) {
        if (rule.kind == PathClass::write && rule.glob.empty() &&
            (rule.file.path == files[0].path || rule.file.path == in_project)) {
            area = {{}, in.options.throwaway ? Access::discard : Access::write, rule.origin};
        }
    }
    for (host::Resolved& file : files) {
        if (file.type != FileType::missing && file.path != "/") {
            area.file = std::move(file);
            areas.add(area);
        }
    }
}

void add_rule(Areas& areas, const Rule& rule, const host::Disk& disk) {
    const Access access = rule.kind == PathClass::write      ? Access::write
                          : rule.kind == PathClass::private_ ? Access::discard
                                                             : Access::read_only;
    if (rule.glob.empty()) {
        areas.add({rule.file, access, rule.origin, rule.slash || !looks_like_file(rule.file.path)});
        return;
    }
    for (host::Resolved& file : expand_glob(rule.file.path, rule.glob, disk)) {
        areas.add({std::move(file), access, rule.origin});
    }
}

/// Only the presets' caches outside the project stay real.
void make_throwaway(Areas& areas, const Inputs& in) {
    for (auto& [path, area] : areas.all()) {
        const bool cache =
            area.origin.layer == Layer::preset && !sys::is_within(path, in.policy.project);
        if (area.access == Access::write && !cache) {
            area.access = Access::discard;
        }
    }
}

void add_ledgers(Plan& plan, const std::vector<Rule>& rules) {
    for (const Rule& rule : rules) {
        if (rule.kind == PathClass::protect && rule.glob.empty() &&
            rule.file.type == FileType::directory) {
            plan.areas.add({rule.file, Access::protect, rule.origin});
        }
    }
    // No rule opens anything up inside a ledger.
    plan.areas.drop_if([&](Area& area) {
        if (area.access == Access::protect || plan.ledgers.covering(area.file.path) == nullptr) {
            return false;
        }
        area.access = Access::protect;
        return !area.exists();
    });
}

} // namespace

void lay_out(Plan& plan, const std::vector<Rule>& rules, const Inputs& inputs) {
    add_defaults(plan.areas, inputs);
    for (const Rule& rule : rules) {
        if (rule.kind != PathClass::protect) {
            add_rule(plan.areas, rule, inputs.disk);
        }
    }
    if (inputs.options.throwaway && inputs.site.backend == Backend::namespaces) {
        make_throwaway(plan.areas, inputs);
    }
    add_git(plan.areas, rules, inputs);
    for (const std::string& path : inputs.options.exchange) {
        plan.areas.add({inputs.disk.resolve(path), Access::write, built_in("belljar")});
    }
    if (inputs.site.directories_on_disk) {
        plan.areas.add({inputs.disk.resolve(inputs.site.directories.root), Access::write,
                        built_in("private directories")});
    }
    add_ledgers(plan, rules);
}

void drop_redundant(Areas& areas) {
    areas.drop_if([&](Area& area) {
        const Area& around = areas.around(area);
        return area.file.path != "/" && around.access == area.access &&
               around.by_name == area.by_name && around.needed >= area.needed &&
               around.access != Access::empty;
    });
}

void ask_for_placeholder(Plan& plan, const Area& area) {
    if (!area.exists() || is_placeholder(area.file.mode)) {
        plan.placeholders.push_back(area);
    }
}

} // namespace belljar::plan
