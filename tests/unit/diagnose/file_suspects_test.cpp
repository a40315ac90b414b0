#include "belljar/diagnose/blame.hpp"
#include "belljar/diagnose/file_suspects.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

namespace belljar::diagnose {
namespace {

using testing::ElementsAre;

FileSuspects hundred_by_hundred(const std::set<std::string>& read) {
    FileSuspects::Paths paths;
    std::set<std::string> directories;
    for (int number = 0; number < 10'000; ++number) {
        paths.push_back(fmt::format("/h/{:02}/{:02}", number / 100, number % 100));
        directories.insert(paths.back().substr(0, 5));
    }
    return {Change::Kind::hide, paths, directories, read};
}

TEST(FileSuspects, ADirectoryStandsInOnlyForAllItsFiles) {
    EXPECT_THAT(hundred_by_hundred({}).paths(indices(202)),
                ElementsAre("/h/00", "/h/01", "/h/02/00", "/h/02/01"));
    const FileSuspects lone(Change::Kind::show, {"/h/d/*"}, {"/h/d"}, {});
    EXPECT_THAT(lone.experiment({0}).flags(), ElementsAre("--show", "/h/d/[*]"));
}

TEST(FileSuspects, ThoseThatWereReadComeFirst) {
    const FileSuspects files = hundred_by_hundred({"/h/42/07", "/etc/passwd"});
    EXPECT_THAT(files.paths(files.read()), ElementsAre("/h/42/07"));
}

TEST(FileSuspects, OneOfTenThousandIsConfirmedInTwentyFiveMoreRuns) {
    for (const std::size_t guilty : {0, 1, 4999, 9999}) {
        int runs = 0;
        const Blame result = blame({indices(10'000)}, {true, false}, [&](const Subset& on) {
            ++runs;
            return !std::ranges::binary_search(on, guilty);
        });
        ASSERT_EQ(result.kind, Blame::Kind::found);
        EXPECT_THAT(result.causes.front().switches, ElementsAre(guilty));
        EXPECT_LE(runs, 25);
    }
}

TEST(FileSuspects, ACoinGetsNoneBlamedHoweverFewThereAre) {
    std::mt19937 random(1);
    for (const std::size_t count : {1, 3, 10'000}) {
        for (int diagnosis = 0; diagnosis < 100; ++diagnosis) {
            const auto toss = [&](const Subset&) { return random() % 2 == 0; };
            EXPECT_NE(blame({indices(count)}, {true, false}, toss).kind, Blame::Kind::found);
        }
    }
}

} // namespace
} // namespace belljar::diagnose
