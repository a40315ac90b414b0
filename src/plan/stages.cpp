#include "belljar/plan/stages.hpp"

#include "belljar/sys/text.hpp"

namespace belljar::plan {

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

std::string name_of(const Area& area) {
    return fmt::format("{} ({})", area.file.path, area.origin.text);
}

Area read_only_by_default(host::Resolved file, policy::Origin origin, const Inputs& in) {
    Area area{std::move(file), Access::read_only, std::move(origin)};
    area.guard = in.policy.strict.value ? Guard::alarm : Guard::none;
    return area;
}

void make_read_only(Area& area, const Inputs& in) {
    area.access = Access::read_only;
    if (in.policy.strict.value && area.guard == Guard::none) {
        area.guard = Guard::throwaway;
    }
}

void drop_redundant(Areas& areas) {
    areas.drop_if([&](Area& area) {
        const Area& around = areas.around(area);
        return area.file.path != "/" && around.access == area.access &&
               around.guard == area.guard && around.by_name == area.by_name &&
               around.needed >= area.needed && around.access != Access::empty;
    });
}

bool make_sure_of(Plan& plan, const Area& area, const Inputs& in) {
    if (in.host.cannot_create.contains(area.file.path)) {
        if (area.users_own()) {
            plan.note(Severity::gap,
                      name_of(area) + " is skipped: it does not exist and cannot be made.");
        }
        return false;
    }
    if (!area.exists() || may_be_placeholder(area.file.mode)) {
        plan.placeholders.push_back(area);
    }
    return true;
}

} // namespace belljar::plan
