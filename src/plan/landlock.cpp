#include "belljar/plan/stages.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::plan {
namespace {

constexpr int abi_with_refer = 2;
constexpr int abi_with_scopes = 6;

/// Where `path` is if the directory `from` is at `to`. Empty if it is not beneath `from`.
std::string moved(const std::string& path, const std::string& from, const std::string& to) {
    return path != from && sys::is_within(path, from) ? to + path.substr(from.size()) : "";
}

/// Landlock cannot mount, so $HOME names a new directory, with a link for each mount that the
/// other backend would make in an empty HOME.
void furnish_moved_home(Plan& plan) {
    const auto move = [&](const std::string& path) {
        return plan.moved_home.empty() ? "" : moved(path, plan.home, plan.moved_home);
    };
    for (host::Link& link : plan.links) {
        link = {move(link.path), sys::join_path(sys::parent_path(link.path), link.target)};
    }
    for (Copy& copy : plan.copies) {
        copy.path = move(copy.path);
    }
    for (const auto& [path, area] : plan.areas.all()) {
        if (plan.areas.around(area).file.path == plan.home &&
            (area.exists() || area.access == Access::write)) {
            plan.links.push_back({move(path), path});
        }
    }
    std::erase_if(plan.copies, [](const Copy& copy) { return copy.path.empty(); });
}

/// The same for the caches that rules name, where XDG_CACHE_HOME names a new directory.
void furnish_moved_cache(Plan& plan, const Rules& rules, const Inputs& in) {
    const std::string cache = in.caller.cache_directory();
    for (const Rule& rule : rules) {
        const bool wanted =
            rule.kind == policy::PathClass::write
                ? !in.host.cannot_create.contains(rule.file.path)
                : rule.kind == policy::PathClass::show && rule.file.type != host::FileType::missing;
        const std::string link =
            moved(rule.written, sys::normal_path(cache), plan.directories.cache());
        if (wanted && rule.glob.empty() && !cache.empty() && !link.empty()) {
            plan.links.push_back({link, rule.file.path});
        }
    }
}

/// A link beneath another would be made in the real directory that the outer one leads to.
void drop_inner_links(Plan& plan) {
    PatternSet outer;
    std::erase_if(plan.links, [](const host::Link& link) { return link.path.empty(); });
    for (const host::Link& link : plan.links) {
        outer.add(link.path, "", 0);
    }
    std::erase_if(plan.links, [&](const host::Link& link) {
        return outer.covering(sys::parent_path(link.path)).has_value();
    });
}

bool is_temporary(const Area& area) {
    return area.access == Access::empty && area.origin.text == "default";
}

void give_up_private(Plan& plan, const Inputs& in) {
    const bool strict = in.policy.strict.value;
    for (auto& [path, area] : plan.areas.all()) {
        if (is_temporary(area)) {
            area.access = Access::write;
            area.guard = Guard::new_files;
        }
        if (area.access != Access::empty && area.access != Access::discard) {
            continue;
        }
        if (path == plan.home && area.access == Access::empty) {
            plan.note(strict ? Severity::gap : Severity::warning,
                      "HOME names a new, empty directory, but the real one stays readable: "
                      "Landlock cannot mount.");
        } else if (path == plan.home) {
            plan.note(Severity::gap, "HOME is read-only, not private: Landlock cannot mount.");
        } else if (area.access == Access::discard) {
            plan.note(strict ? Severity::gap : Severity::warning,
                      name_of(area) + " is read-only, not private: Landlock cannot mount.");
        }
        make_read_only(area, in);
    }
}

void state_gaps(Plan& plan, const Inputs& in) {
    plan.note(Severity::gap, "/tmp, /var/tmp and /dev/shm are shared with the host, and its "
                             "processes and the user's runtime directory are visible: Landlock has "
                             "no namespaces.");
    if (in.policy.strict.value) {
        plan.note(Severity::gap,
                  "Where namespaces would discard a write, an open gets a throwaway file that "
                  "cannot be read back, and any other change is refused: in the real HOME, in "
                  "private paths, and on what was in /tmp, /var/tmp or /dev/shm before the run.");
    }
    if (in.caller.uid != 0) {
        plan.note(Severity::gap, "Set-uid programs such as sudo gain no privilege under Landlock.");
    }
    if (in.host.landlock_abi < abi_with_refer) {
        plan.note(Severity::gap, "This kernel's Landlock refuses to move or link a file into "
                                 "another directory; Linux 5.19 allows it.");
    }
}

} // namespace

void fit_to_landlock(Plan& plan, const Rules& rules, const Inputs& in) {
    plan.areas.drop_if([&](Area& area) {
        const bool needs_rule = area.access == Access::write &&
                                (area.exists() || plan.areas.around(area).access != Access::write);
        return needs_rule && !make_sure_of(plan, area, in);
    });
    furnish_moved_home(plan);
    if (plan.moved_home.empty()) {
        furnish_moved_cache(plan, rules, in);
    }
    drop_inner_links(plan);
    give_up_private(plan, in);

    // Landlock allows whole trees, and cannot take anything beneath one back.
    for (auto& [path, area] : plan.areas.all()) {
        const Area& around = plan.areas.around(area);
        area.by_name = path != "/" && area.access != Access::write &&
                       (around.access == Access::write || around.by_name);
    }
    drop_redundant(plan.areas);
    if (in.policy.strict.value) {
        plan.scope_signals = in.host.landlock_abi >= abi_with_scopes;
        plan.traps |= plan.scope_signals ? 0U : Trapped::signals;
        // A test may ask before it writes, and a read-only mount says no. Landlock would say yes,
        // and the write that follows would fail a test that passes on the other backend.
        plan.traps |= Trapped::queries;
    }
    state_gaps(plan, in);
}

} // namespace belljar::plan
