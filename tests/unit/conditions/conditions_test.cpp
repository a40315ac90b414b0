#include "belljar/conditions/calendar.hpp"
#include "belljar/conditions/condition.hpp"
#include "belljar/conditions/home_files.hpp"
#include "belljar/conditions/replay.hpp"
#include "belljar/sandbox/scratch.hpp"

#include <gmock/gmock.h>

#include <sys/stat.h>

#include <fstream>

namespace belljar::conditions {
namespace {

using namespace std::chrono;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Catalogue, EachConditionIsWholeAndFoundByItsName) {
    for (const Condition* condition : catalogue()) {
        EXPECT_EQ(find(condition->name).value(), condition);
        EXPECT_TRUE(condition->vary && condition->apply && condition->describe);
        EXPECT_FALSE(condition->cure.empty());
    }
    EXPECT_THAT(find("umsak").error().message, HasSubstr("did you mean umask"));
}

TEST(Catalogue, TooFewRunsForTheValuesIsAGap) {
    const sandbox::Request request;
    const Variations two = file_mask.vary({request, 2, 7}).value();
    EXPECT_THAT(two.settings[1].values, ElementsAre("027"));
    EXPECT_EQ(two.settings[1].seed, 8);
    EXPECT_THAT(two.gaps, ElementsAre(HasSubstr("--runs 3")));
    EXPECT_TRUE(file_mask.vary({request, 3, 7})->gaps.empty());
}

TEST(Defaults, LeaveWhatCiHasAndWhatThePolicyGives) {
    const host::Caller caller{.environment = {{"PATH", "/bin"}, {"TZ", "JST-9"}}, .home = "/h"};
    sandbox::Request request{.caller = &caller};
    request.policy.pass.push_back({"TZ", {policy::Layer::file, "belljar.toml:1"}});
    const auto names = [&] {
        sandbox::Request copy = request;
        return defaults.apply(copy, {}).value()->suspects({});
    };
    EXPECT_THAT(names(), ElementsAre("BELLJAR", "LANG", "LOGNAME", "TMPDIR", "USER",
                                     "XDG_RUNTIME_DIR", "XDG_STATE_HOME"));
    request.policy.home.value = policy::Home::read_only;
    EXPECT_THAT(names(), testing::Not(testing::Contains("XDG_STATE_HOME")));
}

TEST(Memory, TakesSizesWithAUnit) {
    sandbox::Request request;
    for (const char* size : {"512M", "2g", "2GB", "1GiB", "64k"}) {
        EXPECT_TRUE(memory.apply(request, {"memory", {size}})) << size;
    }
    for (const char* size : {"512", "0G", "G", "1.5G", "2GG", "99999999999999999999G"}) {
        EXPECT_FALSE(memory.apply(request, {"memory", {size}})) << size;
    }
}

TEST(Calendar, AwkwardDaysLieAheadEvenOfAnAwkwardDay) {
    std::vector<std::string> dates;
    for (const Day day : awkward_days(2028y / February / 29)) {
        dates.push_back(format_day(day));
    }
    EXPECT_THAT(dates,
                ElementsAre(testing::_, "2028-03-31", "2028-12-31", "2032-02-29", "2028-03-10"));
}

TEST(Calendar, ReadsDatesAndDistancesThatLieAhead) {
    const Day today = 2027y / January / 31;
    EXPECT_EQ(format_day(parse_day("+30d", today).value()), "2027-03-02");
    EXPECT_EQ(format_day(parse_day("+2y", today).value()), "2029-01-31");
    EXPECT_EQ(parse_day("2027-01-31", today).value(), today);
    for (const char* text :
         {"", "+", "+d", "+1w", "2027-01-30", "2027-02-29", "2027-2-1", "+101y"}) {
        EXPECT_FALSE(parse_day(text, today)) << text;
    }
}

class MadeUpHome : public testing::Test {
protected:
    void SetUp() override {
        for (const char* directory : {".config", ".config/app", ".cache", "src", "src/app", "tools",
                                      "tools/bin", "photos"}) {
            ::mkdir(in_home(directory).c_str(), 0700);
        }
        for (const char* file :
             {".gitconfig", ".config/app/a", ".config/app/b", ".cache/x", "src/app/main.c",
              "src/notes", "tools/lib", "photos/1", "photos/2"}) {
            std::ofstream(in_home(file)) << "";
        }
    }

    std::string in_home(const char* path) const { return scratch.path() + '/' + path; }

    std::vector<std::string> listed(std::size_t most) const {
        std::vector<std::string> entries = files.list(most).entries;
        for (std::string& entry : entries) {
            entry = files.with_tilde(entry);
        }
        return entries;
    }

    sandbox::Scratch scratch = sandbox::Scratch::create().value();
    HomeFiles files{{.project = in_home("src/app")},
                    {.environment = {{"PATH", in_home("tools/bin")}}, .home = scratch.path()}};
};

TEST_F(MadeUpHome, TheProjectToolchainsAndCachesAreNotPersonal) {
    EXPECT_THAT(listed(100), ElementsAre("~/.config/app/a", "~/.config/app/b", "~/.gitconfig",
                                         "~/photos/1", "~/photos/2", "~/src/notes"));
    EXPECT_FALSE(files.list(100).whole_directories.contains(in_home("src")));
    EXPECT_FALSE(files.is_personal(in_home("src/other/.git/HEAD")));
    EXPECT_FALSE(files.is_personal("/etc/passwd"));
}

TEST_F(MadeUpHome, WhatDoesNotFitIsListedByItsDirectoryButNeverOneAroundTheProject) {
    EXPECT_THAT(listed(5), ElementsAre("~/.config/app/a", "~/.config/app/b", "~/.gitconfig",
                                       "~/photos", "~/src/notes"));
}

} // namespace
} // namespace belljar::conditions
