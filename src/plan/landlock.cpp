#include "belljar/plan/stages.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::plan {
namespace {

void make_private_read_only(Plan& plan, const Inputs& in) {
    const std::string home = in.caller.home.empty() ? "" : in.disk.resolve(in.caller.home).path;
    for (auto& [path, area] : plan.areas.all()) {
        if (area.access == Access::empty) {
            plan.note(Severity::warning,
                      "HOME names a new, empty directory, but the real one stays readable: "
                      "Landlock cannot mount.");
        } else if (area.access != Access::discard) {
            continue;
        } else if (path == home) {
            plan.note(Severity::gap, "HOME is read-only, not private: Landlock cannot mount.");
        } else {
            plan.note(Severity::warning,
                      fmt::format("{} ({}) is read-only, not private: Landlock cannot mount.", path,
                                  area.origin.text));
        }
        area.access = Access::read_only;
    }
}

} // namespace

void fit_to_landlock(Plan& plan, const Inputs& inputs) {
    make_private_read_only(plan, inputs);

    // Landlock allows whole trees, and cannot take anything beneath one back.
    for (auto& [path, area] : plan.areas.all()) {
        const Area& around = plan.areas.around(area);
        area.by_name = path != "/" && area.access != Access::write &&
                       (around.access == Access::write || around.by_name);
    }
    drop_redundant(plan.areas);
    plan.areas.drop_if([&](Area& area) {
        if (area.access == Access::write) {
            ask_for_placeholder(plan, area);
        }
        return area.access == Access::write && !area.exists();
    });

    plan.note(Severity::gap, "/tmp, /var/tmp and /dev/shm are shared with the host, and its "
                             "processes and the user's runtime directory are visible: Landlock has "
                             "no namespaces.");
    if (inputs.caller.uid != 0) {
        plan.note(Severity::gap, "Set-uid programs such as sudo gain no privilege under Landlock.");
    }
    if (inputs.site.landlock_abi < 2) {
        plan.note(Severity::gap,
                  "This kernel's Landlock refuses to move or link a file into another "
                  "directory; Linux 5.19 allows it.");
    }
}

} // namespace belljar::plan
