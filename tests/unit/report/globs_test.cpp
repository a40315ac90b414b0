#include "belljar/report/globs.hpp"

#include "belljar/plan/patterns.hpp"
#include "belljar/watch/names.hpp"

#include <gmock/gmock.h>

#include <random>

namespace belljar::report {
namespace {

using watch::glob_of_name;

TEST(Globs, WhatChangesBecomesAWildcard) {
    for (const auto& [name, glob] : std::map<std::string, std::string>{
             {"tmpab_2c9x1.json", "tmp*.json"},
             {"work_k3j2h1g0", "work_*"},
             {"times.Ab3dEf", "times.*"},
             {".a1f09c3e77", ".??????????"},
             {"out.41237.txt", "out.[0-9]*.txt"},
             {"run-2027-01-05T10:00:01.log", "run-[0-9]*.log"},
             {"run_20270105_100001.log", "run_[0-9]*.log"},
             {"db_a1f09c3e77b2d410", "db_*"},
             {"job_1b4e28ba-2fa1-11d2-883f-0016d3cca427.json", "job_*.json"},
             {"a1f09c3e77", "??????????"},
             {"[x]1", "[[]x][0-9]*"}}) {
        EXPECT_EQ(glob_of_name(name), glob);
        EXPECT_TRUE(plan::component_matches(glob, name)) << name;
    }
}

TEST(Globs, AFixedNameStandsForItself) {
    for (const char* name : {"alerts.jsonl", "db.sqlite3", "app.sqlite", "test_settings.py",
                             "my_out_file", ".gitconfig", "README", "MyTestFile.java"}) {
        EXPECT_EQ(glob_of_name(name), name);
    }
}

TEST(Globs, WhatMkstempMadeGetsAWildcardEvenIfItReadsAsAWord) {
    EXPECT_EQ(glob_of_name("tmp-AGLWUY", true), "tmp-*");
    EXPECT_EQ(glob_of_name("work_abidance.txt", true), "work_*.txt");
    EXPECT_EQ(glob_of_name("work_k3j2h1g0.sqlite", true), "work_*.sqlite");
    for (const char* name : {".ssh", ".config", "secrets"}) {
        EXPECT_EQ(glob_of_name(name, true), name);
    }
}

std::string draw(std::string name, std::string_view letters, int count) {
    static std::mt19937 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): the same names each time.
    while (count-- > 0) {
        name += letters[random() % letters.size()];
    }
    return name + ".txt";
}

const std::string python = "abcdefghijklmnopqrstuvwxyz0123456789_";
const std::string libc = python.substr(0, 36) + "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

TEST(Globs, EveryNameThatMkstempDrawsGivesAGlobThatFitsTheNext) {
    for (const char* prefix : {"tmp", "tmp.", "tmp-", "work", "work_", "work-", "my_app.json."}) {
        for (const auto& [letters, count] : {std::pair(python, 8), {libc, 6}, {libc, 10}}) {
            for (int round = 0; round < 500; ++round) {
                const std::string name = draw(prefix, letters, count);
                const std::string glob = glob_of_name(name, true);
                ASSERT_TRUE(plan::component_matches(glob, draw(prefix, letters, count)))
                    << name << " gave " << glob;
            }
        }
    }
}

TEST(Globs, ByItsLooksAloneNearlyEveryDrawnNameDoes) {
    for (const auto& [prefix, letters, count] :
         {std::tuple("tmp", python, 8), {"work_", python, 8}, {"work-", libc, 6}}) {
        std::vector<std::string> names;
        int fits = 0;
        while (names.size() < 1000) {
            names.push_back(draw(prefix, letters, count));
            fits +=
                plan::component_matches(glob_of_name(names.back()), draw(prefix, letters, count))
                    ? 1
                    : 0;
        }
        RecordProperty(prefix, fits);
        EXPECT_GE(fits, 970) << prefix;
        // In company, those that look like words get the others' glob.
        for (const auto& [name, glob] : globs_for(names, {}, "/absent", "/absent")) {
            EXPECT_EQ(glob, std::string(prefix) + "*.txt") << name;
        }
    }
}

} // namespace
} // namespace belljar::report
