#include "checkout.hpp"

#include "belljar/policy/folders.hpp"
#include "belljar/policy/monorepo.hpp"

namespace belljar::policy {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class Monorepo : public Checkout {
protected:
    std::string declare(const std::string& folder) {
        return write(folder + "/belljar.toml",
                     "paths = { protect = 'data', write = '/elsewhere' }");
    }
};

TEST_F(Monorepo, EveryPolicysLedgersHoldWhereverTheCommandStarts) {
    for (const char* folder : {".", "svc", "apps/web"}) {
        declare(folder);
    }
    for (const char* start : {".", "svc", "svc/deep/er", "apps", "apps/web"}) {
        enter(start);
        EXPECT_THAT(paths(PathClass::protect), testing::SizeIs(3)) << start;
        EXPECT_THAT(paths(PathClass::write), ElementsAre("/elsewhere")) << start;
        EXPECT_EQ(loaded().other_files.size(), 2U);
    }
    enter(".");
    EXPECT_THAT(paths(PathClass::protect),
                UnorderedElementsAre("data", "svc/data", "apps/web/data"));
    EXPECT_EQ(own_rules(loaded()).back().origin.text, "apps/web/belljar.toml:1");
}

TEST_F(Monorepo, EnclosingPoliciesCountAtAnyDepthWithOrWithoutGit) {
    for (const char* folder : {".", "a/b/c", "a/b/c/d/e"}) {
        declare(folder);
    }
    enter("a/b/c/d/e");
    EXPECT_EQ(paths(PathClass::protect).size(), 3U);
    ASSERT_TRUE(sys::remove_tree(project + "/.git"));
    EXPECT_EQ(paths(PathClass::protect).size(), 3U);
}

TEST_F(Monorepo, NamingAPolicyOrNoneSearchesForNoOther) {
    declare(".");
    declare("svc");
    EXPECT_THAT(paths(PathClass::protect, {.file = "belljar.toml"}), ElementsAre("data"));
    EXPECT_THAT(paths(PathClass::protect, {.no_policy = true}), IsEmpty());
    EXPECT_THAT(nested_ledgers(project + "/svc", caller, loaded({.no_policy = true})).paths,
                IsEmpty());
}

TEST_F(Monorepo, ADeeperPolicyIsReadWhenAskedFor) {
    const std::string deep = declare("a/b/c");
    for (const char* folder : {"svc", ".hidden/x", "node_modules/x", "../other"}) {
        declare(folder);
    }
    const Policy policy = loaded();
    EXPECT_THAT(policy.other_files, ElementsAre(project + "/svc/belljar.toml"));
    const Policy added = nested_ledgers(project + "/a/b/c", caller, policy);
    EXPECT_THAT(added.other_files, ElementsAre(deep));
    ASSERT_EQ(added.paths.size(), 1U);
    EXPECT_EQ(added.paths[0].base, project + "/a/b/c");
    for (const char* folder : {"svc", ".hidden/x", "node_modules/x", "../other", "a"}) {
        const std::string directory = sys::normal_path(sys::join_path(project, folder));
        EXPECT_THAT(nested_ledgers(directory, caller, policy).paths, IsEmpty()) << folder;
    }
}

TEST_F(Monorepo, APolicyThatDoesNotLoadIsAWarningAndKeepsWhatItCan) {
    write("a/belljar.toml", "[paths");
    write("b/belljar.toml", "[paths]\nprotect = ['$X', 'data']");
    ASSERT_EQ(::chmod(declare("c").c_str(), 0666), 0);
    const Policy policy = loaded();
    ASSERT_EQ(policy.notes.size(), 3U);
    EXPECT_EQ(policy.notes[0].severity, Severity::warning);
    EXPECT_THAT(policy.notes[1].text, AllOf(HasSubstr("b/belljar.toml:2"), HasSubstr("${X}")));
    EXPECT_THAT(policy.notes[2].text, HasSubstr("writable by all"));
    EXPECT_THAT(paths(PathClass::protect), ElementsAre("b/data"));
}

TEST_F(Monorepo, TheSurveyHasABudgetAndSpendsItOnTheNearestFolders) {
    for (std::size_t index = 0; index < 3 * max_folders; ++index) {
        write(fmt::format("a/{}/file", index), "");
    }
    declare("z");
    declare("y/svc");
    ASSERT_EQ(::symlink(root.c_str(), (project + "/link").c_str()), 0);
    const auto folders = survey(project, project, project);
    EXPECT_EQ(folders.size(), max_folders);
    EXPECT_EQ(std::ranges::count(folders, project + "/link", &Folder::path), 0);
    EXPECT_THAT(paths(PathClass::protect), ElementsAre("z/data", "y/svc/data"));
}

} // namespace
} // namespace belljar::policy
