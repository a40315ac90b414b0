#include "belljar/audit/scratch_globs.hpp"

#include <gmock/gmock.h>

namespace belljar::audit {
namespace {

TEST(ScratchGlobs, LeaveOutWhatTwoNamesShareByChance) {
    EXPECT_EQ(common_glob("tmpab_2c9x1.json", "tmpaq7zz0k1.json"), "tmp*.json");
    EXPECT_EQ(common_glob("tmp_k3j2h1g0", "tmp_k9a8s7d6"), "tmp_*");
    EXPECT_EQ(common_glob("workAb3dEf", "workAzX81f"), "work*");
    EXPECT_EQ(common_glob("out.41237.txt", "out.41297.txt"), "out.*.txt");
    EXPECT_EQ(common_glob("run-2027-01-05T10:00:01.log", "run-2027-01-05T10:00:09.log"),
              "run-*.log");
    EXPECT_EQ(common_glob("db_a1f09c3e77b2d410", "db_a1c55e0b9f3a6672"), "db_*");
    EXPECT_EQ(common_glob(".#lk0x0000559a3c1f20b0.host.412", ".#lk0x00005591e07d42b0.host.87"),
              ".#lk0x*");
    EXPECT_EQ(common_glob("[x]1", "[x]2"), "[[]x]*");
}

TEST(ScratchGlobs, PairTheNamesThatChangeAndKeepTheRest) {
    const std::vector<NewFile> first{
        {"/p/a-1", "t"}, {"/p/fixed", "t"}, {"/p/b-1", "t"}, {"/p/a-2", "u"}};
    const std::vector<NewFile> second{
        {"/p/a-7", "u"}, {"/p/a-8", "t"}, {"/p/b-9", "t"}, {"/p/fixed", "t"}};
    std::vector<std::string> names;
    for (const ScratchGlob& glob : scratch_globs(first, second, [](const auto&) { return true; })) {
        names.push_back(glob.name);
    }
    EXPECT_THAT(names, testing::ElementsAre("a-*", "b-*", "fixed"));
}

TEST(ScratchGlobs, TrustNoNumberToStayUnlessThatEndangersAFile) {
    const std::vector<NewFile> both{{"/p/log-2027-01-05.2.txt"}};
    const auto name_if = [&](bool safe) {
        return scratch_globs(both, both, [=](const auto&) { return safe; }).at(0).name;
    };
    EXPECT_EQ(name_if(true), "log-[0-9]*.txt");
    EXPECT_EQ(name_if(false), "log-2027-01-05.2.txt");
}

TEST(ScratchGlobs, EndangerAFileThroughItsJournalOrLock) {
    const std::vector<std::string> names{"README", "app.db"};
    for (const char* glob : {"*", "app.*", "app.db-journal", "app.db-wal", "*.lock", "app.lock"}) {
        EXPECT_TRUE(endangered(glob, names)) << glob;
    }
    EXPECT_FALSE(endangered("tmp*", names));
}

} // namespace
} // namespace belljar::audit
