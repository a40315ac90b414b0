// The short way to allow a call never allows one that the full verdict would not.
#include "../random_case.hpp"
#include "belljar/watch/rulebook.hpp"

namespace belljar::watch {
namespace {

TEST(EntryProperties, AFreeEntryMayBeMadeAndRemovedWhateverIsThere) {
    std::size_t free = 0;
    std::size_t guarded = 0;
    plan::for_all([&] {
        plan::Case made;
        made.features.no_listener.clear();
        made.options.watch.reset();
        made.policy.strict.value = *rc::gen::arbitrary<bool>();
        if (made.policy.strict.value) {
            made.policy.project_access.value = policy::Project::protect;
        }
        made.policy.paths.push_back(
            {policy::PathClass::hide, *rc::gen::elementOf(made.places), "/"});
        const auto plan = made.plan();
        RC_ASSERT(plan.has_value());
        Rulebook rulebook(*plan, nullptr);
        for (const std::string& path : made.places) {
            if (!rulebook.leaves_free({path})) {
                ++guarded;
                continue;
            }
            ++free;
            for (const mode_t type : {0, S_IFREG, S_IFDIR, S_IFLNK}) {
                Place place{path, type != 0};
                place.status.st_mode = type;
                const Trap trap{calls.data(), type == 0 ? Action::open : Action::remove,
                                O_CREAT | O_EXCL};
                const Verdict verdict = rulebook.judge({::getpid(), trap, place, {}});
                RC_ASSERT(verdict.error == 0 && verdict.path.empty());
            }
        }
    });
    EXPECT_GT(free, 1000U);
    EXPECT_GT(guarded, 1000U);
}

} // namespace
} // namespace belljar::watch
