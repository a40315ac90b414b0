#include "belljar/diagnose/blame.hpp"
#include "belljar/diagnose/suspects.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

namespace belljar::diagnose {
namespace {

using testing::ElementsAre;

Suspects hundred_by_hundred(const std::set<std::string>& read) {
    Changes paths;
    std::set<std::string> directories;
    for (int number = 0; number < 10'000; ++number) {
        paths.push_back(
            {Change::Kind::hide, fmt::format("/h/{:02}/{:02}", number / 100, number % 100)});
        directories.insert(paths.back().name.substr(0, 5));
    }
    return {paths, read, directories};
}

TEST(FileSuspects, ADirectoryStandsInOnlyForAllItsFiles) {
    EXPECT_EQ(names_of(hundred_by_hundred({})(indices(202)).changes),
              "/h/00 and /h/01 and /h/02/00 and /h/02/01");
    const Suspects lone({{Change::Kind::show, "/h/d/*"}}, {}, {"/h/d"});
    EXPECT_THAT(lone({0}).flags(), ElementsAre("--show", "/h/d/[*]"));
}

TEST(FileSuspects, ThoseThatWereReadComeFirst) {
    const Suspects files = hundred_by_hundred({"/h/42/07", "/etc/passwd"});
    EXPECT_EQ(names_of(files(files.read()).changes), "/h/42/07");
}

TEST(FileSuspects, OneOfTenThousandIsConfirmedInTwentyFiveMoreRuns) {
    for (const std::size_t guilty : {0, 1, 4999, 9999}) {
        int runs = -2; // After the two that show that files decide it.
        const Blame result = blame({indices(10'000)}, [&](const Subset& on) {
            ++runs;
            return !std::ranges::binary_search(on, guilty);
        });
        ASSERT_EQ(result.kind, Blame::Kind::found);
        EXPECT_THAT(result.causes.front(), ElementsAre(guilty));
        EXPECT_LE(runs, 25);
    }
}

TEST(FileSuspects, ACoinGetsNoneBlamedHoweverFewThereAre) {
    std::mt19937 random(1);
    for (const std::size_t count : {1, 3, 10'000}) {
        for (int diagnosis = 0; diagnosis < 100; ++diagnosis) {
            const auto toss = [&](const Subset&) { return random() % 2 == 0; };
            EXPECT_NE(blame({indices(count)}, toss).kind, Blame::Kind::found);
        }
    }
}

} // namespace
} // namespace belljar::diagnose
