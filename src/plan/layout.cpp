#include "belljar/plan/stages.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::plan {
namespace {

using host::FileType;
using policy::Layer;
using policy::PathClass;

policy::Origin built_in(std::string text) { return {Layer::built_in, std::move(text)}; }

void add_if_there(Areas& areas, Area area) {
    if (area.exists() && area.file.path != "/") {
        areas.add(std::move(area));
    }
}

/// A default gives way to the project and HOME where it names the same directory.
void add_default(Areas& areas, host::Resolved file, Access access, const char* reason) {
    if (!areas.all().contains(file.path)) {
        add_if_there(areas, {std::move(file), access, built_in(reason)});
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

void add_home_and_project(Plan& plan, const Inputs& in) {
    const host::Resolved home = in.disk.resolve(in.caller.home.empty() ? "/" : in.caller.home);
    // Containers often set HOME=/tmp; it is then no more than /tmp.
    const bool is_tmp = home.path == in.disk.resolve("/tmp").path;
    if (home.type == FileType::directory && !is_tmp) {
        const auto& [choice, origin] = in.policy.home;
        add_if_there(plan.areas, {home, home_access(choice),
                                  origin.layer == Layer::built_in ? built_in("HOME") : origin});
    }
    // A project that holds HOME is written only where a rule says so.
    if (!sys::is_within(home.path, in.policy.project) || is_tmp) {
        Area project{in.disk.resolve(in.policy.project), Access::write, built_in("project")};
        if (in.policy.project_access.value == policy::Project::protect) {
            project.guard = Guard::listed;
            project.origin.text = in.policy.project_access.origin.text;
        }
        add_if_there(plan.areas, std::move(project));
    }
}

/// Under `strict` they are laid out alike on both backends, so that the verdicts are alike.
void add_temporary_directories(Plan& plan, const Inputs& in) {
    const bool own = plan.backend == Backend::namespaces || in.policy.strict.value;
    for (const host::TemporaryDirectory& shared : host::temporary_directories()) {
        add_default(plan.areas, in.disk.resolve(shared.path), own ? Access::empty : Access::write,
                    "default");
    }
    if (!own) {
        return;
    }
    const std::string usual = fmt::format("/run/user/{}", in.caller.uid);
    add_default(plan.areas, in.disk.resolve(usual), Access::empty, "runtime directory");
    const std::string* runtime = in.caller.variable("XDG_RUNTIME_DIR");
    if (runtime != nullptr && runtime->starts_with('/') && *runtime != usual) {
        const host::Resolved file = in.disk.resolve(*runtime);
        if (file.type == FileType::directory && file.owner == in.caller.uid) {
            add_default(plan.areas, file, Access::empty, "runtime directory");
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
void add_git(Areas& areas, const Rules& rules, const Inputs& in) {
    if (in.policy.git_top.empty()) {
        return;
    }
    std::vector<host::Resolved> files{in.disk.resolve(sys::join_path(in.policy.git_top, ".git"))};
    if (files[0].type == FileType::regular) {
        if (const auto own = follow_pointer(files[0].path, "gitdir:", in.disk)) {
            files.push_back(follow_pointer(own->path + "/commondir", "", in.disk).value_or(*own));
        }
    }
    Area area = read_only_by_default({}, built_in("git directory"), in);
    area.needed = false;
    if (in.policy.project_access.value == policy::Project::protect) {
        area.guard = Guard::alarm;
    }
    const std::string in_project = sys::join_path(in.policy.project, ".git");
    for (const Rule& rule : rules) {
        if (rule.kind == PathClass::write && rule.glob.empty() &&
            (rule.file.path == files[0].path || rule.file.path == in_project)) {
            area = {{}, in.options.throwaway ? Access::discard : Access::write, rule.origin};
        }
    }
    // Another checkout of the repository is as real as this one, wherever it lies.
    const std::string main(sys::parent_path(files.back().path));
    if (in.policy.strict.value && files.back().path.ends_with("/.git") &&
        !areas.all().contains(main) && areas.at(main).guard != Guard::listed) {
        add_if_there(areas,
                     read_only_by_default(in.disk.resolve(main), built_in("main checkout"), in));
    }
    for (host::Resolved& file : files) {
        area.file = std::move(file);
        add_if_there(areas, area);
    }
}

void add_rule(Areas& areas, const Rule& rule, Access access, const host::Disk& disk) {
    if (rule.glob.empty()) {
        areas.add({rule.file, access, rule.origin, rule.slash || !looks_like_file(rule.file.path)});
        return;
    }
    for (host::Resolved& file : expand_glob(rule.file.path, rule.glob, disk)) {
        areas.add({std::move(file), access, rule.origin});
    }
}

/// In a protected project the supervisor matches `write` rules at each call, so they need no area.
void add_rules(Plan& plan, const Rules& rules, const Inputs& in) {
    for (const Rule& rule : rules) {
        if (rule.kind == PathClass::private_ || rule.kind == PathClass::read_only) {
            add_rule(plan.areas, rule,
                     rule.kind == PathClass::private_ ? Access::discard : Access::read_only,
                     in.disk);
        }
    }
    for (const Rule& rule : rules) {
        const bool listed = plan.areas.at(rule.file.path).guard == Guard::listed;
        if (listed && (rule.kind == PathClass::write || rule.kind == PathClass::output)) {
            plan.writable.add(rule);
        } else if (rule.kind == PathClass::write) {
            add_rule(plan.areas, rule, Access::write, in.disk);
        }
    }
}

/// A `show` rule of a stronger layer takes back a `hide` rule for the same path.
void add_hidden(Plan& plan, const Rules& rules) {
    std::map<std::pair<std::string, std::string>, Layer> shown;
    for (const Rule& rule : rules) {
        if (rule.kind == PathClass::show) {
            Layer& layer = shown[{rule.file.path, rule.glob}];
            layer = std::max(layer, rule.origin.layer);
        }
    }
    for (const Rule& rule : rules) {
        if (rule.kind == PathClass::hide &&
            shown[{rule.file.path, rule.glob}] <= rule.origin.layer) {
            plan.hidden.add(rule);
        }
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

void add_ledgers(Plan& plan, const Rules& rules) {
    plan.ledgers = PathSet(rules, PathClass::protect);
    for (const Rule& rule : rules) {
        if (rule.kind == PathClass::protect && rule.glob.empty() &&
            rule.file.type == FileType::directory) {
            plan.areas.add({rule.file, Access::protect, rule.origin});
        }
        const bool opens = rule.kind == PathClass::write || rule.kind == PathClass::private_ ||
                           rule.kind == PathClass::read_only;
        const bool users = opens && rule.origin.layer >= Layer::file;
        if (const PathPattern* ledger = users ? plan.ledgers.covering(rule.file.path) : nullptr) {
            plan.failure_notes.push_back(
                {Severity::notice,
                 fmt::format("The rule for {} ({}) has no effect: protect ({}) wins over it.",
                             rule.written, rule.origin.text, ledger->origin)});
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

void lay_out(Plan& plan, const Rules& rules, const Inputs& in) {
    if (in.policy.strict.value) {
        Area& rest = plan.areas.all().at("/");
        rest = read_only_by_default(rest.file, built_in(in.policy.strict.origin.text), in);
    }
    add_home_and_project(plan, in);
    add_temporary_directories(plan, in);
    add_rules(plan, rules, in);
    if (in.options.throwaway && plan.backend == Backend::namespaces) {
        make_throwaway(plan.areas, in);
    }
    add_git(plan.areas, rules, in);
    for (const std::string& path : in.options.exchange) {
        plan.areas.add({in.disk.resolve(path), Access::write, built_in("belljar")});
    }
    add_ledgers(plan, rules);
    add_hidden(plan, rules);
}

} // namespace belljar::plan
