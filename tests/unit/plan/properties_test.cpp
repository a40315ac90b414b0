// Promises that hold for every policy, checked on seeded random policies, callers and disks.
#include "../random_case.hpp"

namespace belljar::plan {
namespace {

template <class Check> void for_each_plan(const Check& check) {
    for_all([&] {
        const Case made;
        const auto plan = made.plan();
        RC_PRE(plan.has_value());
        check(made, *plan);
    });
}

bool names(const std::vector<policy::NameRule>& rules, const std::string& name) {
    return std::ranges::any_of(rules, [&](const policy::NameRule& rule) {
        return ::fnmatch(rule.name.c_str(), name.c_str(), 0) == 0;
    });
}

bool is_set(const Case& made, const std::string& name) {
    return std::ranges::count(made.policy.set, name, &policy::Setting::name) > 0;
}

TEST(PlanProperties, NoUndeclaredVariableGetsIn) {
    const std::set<std::string> built_in{
        "PATH", "HOME",           "USER",           "LOGNAME",
        "LANG", "TMPDIR",         "XDG_STATE_HOME", "XDG_RUNTIME_DIR",
        "TZ",   "XDG_CACHE_HOME", "BELLJAR"};
    for_each_plan([&](const Case& made, const Plan& plan) {
        for (const auto& [name, variable] : plan.environment) {
            const bool passed = names(made.policy.pass, name) || (name == "TERM" && made.terminal);
            RC_ASSERT(passed || is_set(made, name) || built_in.contains(name));
            RC_ASSERT_FALSE(names(made.policy.unset, name));
            if (variable.value.find("secret") != std::string::npos) {
                RC_ASSERT(passed && variable.inherited);
                RC_ASSERT(variable.value == fmt::format("secret<{}>", name));
            }
        }
    });
}

TEST(PlanProperties, EveryDeclaredVariableGetsIn) {
    for_each_plan([](const Case& made, const Plan& plan) {
        for (const auto& [name, value] : made.caller.environment) {
            if (!names(made.policy.pass, name) || names(made.policy.unset, name) ||
                is_set(made, name)) {
                continue;
            }
            const bool exact = std::ranges::count(made.policy.pass, name, &policy::NameRule::name);
            RC_ASSERT((plan.environment.at(name).value == value) == (name != "TMPDIR" || exact));
        }
    });
}

TEST(PlanProperties, TheLedgersAreExactlyWhatIsProtected) {
    for_each_plan([](const Case& made, const Plan& plan) {
        for (const std::string& path : made.places) {
            RC_ASSERT((plan.ledgers.covering(path) != nullptr) == made.is_ledger(path));
        }
    });
}

TEST(PlanProperties, NoRuleMakesALedgerWritable) {
    std::size_t unwatched = 0;
    for_each_plan([&](const Case& made, const Plan& plan) {
        for (const std::string& path : made.places) {
            if (!made.is_ledger(path)) {
                continue;
            }
            const Area& area = plan.areas.at(path);
            const bool open = area.access == Access::write;
            RC_ASSERT_FALSE(open && made.is_ledger(area.file.path));
            // Without the supervisor, mounts or Landlock have to hold it on their own.
            RC_ASSERT(plan.watch || !(open || area.by_name));
            unwatched += plan.watch ? 0 : 1;
        }
    });
    EXPECT_GT(unwatched, 100U);
}

TEST(PlanProperties, NoLedgerGetsAPlaceholder) {
    for_each_plan([](const Case& made, const Plan& plan) {
        for (const Area& area : plan.placeholders) {
            for (std::string path = area.file.path; !made.disk.files.contains(path);
                 path = std::string(sys::parent_path(path))) {
                RC_ASSERT_FALSE(made.is_ledger(path));
            }
        }
    });
}

} // namespace
} // namespace belljar::plan
