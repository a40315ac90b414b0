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

Verdict decide(const Case& made, const Plan& plan, const std::string& path, bool known = false) {
    const Shape shape = path.ends_with(".db") ? Shape::file : Shape::directory;
    const bool tracked = made.disk.resolve(path).exists();
    return plan.table.decide({path, shape, [&] { return tracked; }, [&] { return known; }});
}

TEST(PlanProperties, TheLedgersAreExactlyWhatIsProtected) {
    for_each_plan([](const Case& made, const Plan& plan) {
        for (const std::string& path : made.places) {
            const Row& row = row_of(decide(made, plan, path));
            RC_ASSERT((row.kind == Kind::protect) == made.is_ledger(path));
        }
    });
}

TEST(PlanProperties, NoWriteIsRealUnlessARuleListsIt) {
    std::size_t real = 0;
    for_each_plan([&](const Case& made, const Plan& plan) {
        const bool project = made.policy.project_access.value == policy::Project::write;
        for (const std::string& path : made.places) {
            for (const bool known : {false, true}) {
                const Verdict verdict = decide(made, plan, path, known);
                if (std::holds_alternative<Real>(verdict)) {
                    RC_ASSERT_FALSE(made.is_ledger(path));
                    RC_ASSERT_FALSE(made.options.shadow_project && row_of(verdict).is_users());
                    RC_ASSERT(made.lists(PathClass::write, path) ||
                              (project && sys::is_within(path, made.policy.project)));
                    ++real;
                }
            }
        }
    });
    EXPECT_GT(real, 100U);
}

/// The supervisor is not asked about a write in a writable mount, so the table must allow them all.
TEST(PlanProperties, TheKernelAllowsNoMoreThanTheTable) {
    std::size_t unwatched = 0;
    for_each_plan([&](const Case& made, const Plan& plan) {
        for (const std::string& path : made.places) {
            if (plan.mounts.at(path).type == Mount::Type::writable) {
                const Verdict verdict = decide(made, plan, path);
                // With no supervisor, a rule that is not the user's may be a stated gap.
                const bool gap = !plan.watch && !row_of(verdict).is_users();
                RC_ASSERT(gap || std::holds_alternative<Real>(verdict));
                unwatched += plan.watch ? 0 : 1;
            }
        }
    });
    EXPECT_GT(unwatched, 100U);
}

TEST(PlanProperties, BothBackendsGiveOneVerdict) {
    for_all([] {
        Case made;
        made.options.watch.reset();
        made.features.no_namespaces.clear();
        const auto namespaces = made.plan();
        made.features.no_namespaces = "refused";
        const auto landlock = made.plan();
        RC_PRE(namespaces.has_value() && landlock.has_value());
        for (const std::string& path : made.places) {
            RC_ASSERT(decide(made, *namespaces, path).index() ==
                      decide(made, *landlock, path).index());
        }
    });
}

} // namespace
} // namespace belljar::plan
