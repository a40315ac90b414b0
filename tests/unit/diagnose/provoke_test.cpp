#include "belljar/diagnose/provoke.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace belljar::diagnose {
namespace {

using conditions::Setting;
using Kind = Examination::Kind;
using Names = std::vector<std::string>;

/// A command whose trials end as `model` says.
class Simulated : public Subject {
public:
    explicit Simulated(std::function<Trial(const Setting*)> model,
                       std::uint64_t budget = UINT64_MAX)
        : model_(std::move(model)), budget_(budget) {}

    Result<conditions::Variations> vary(const std::string& condition) override {
        if (condition == "foreign") {
            return fail("not here");
        }
        conditions::Variations variations;
        for (std::uint64_t seed = 1; seed <= 5; ++seed) {
            variations.settings.push_back({condition, {}, seed});
        }
        return variations;
    }
    Trial run(const Setting* setting) override {
        Trial trial = model_(setting);
        tally.add(trial.failed);
        return trial;
    }
    bool stopped() const override { return tally.runs > budget_; }
    std::uint64_t failures() const override { return tally.failures; }

    Tally tally;

private:
    std::function<Trial(const Setting*)> model_;
    std::uint64_t budget_;
};

bool under(const Setting* setting, std::string_view name) {
    return setting != nullptr && setting->name == name;
}

std::vector<Kind> kinds(const Provocation& result) {
    std::vector<Kind> all;
    all.reserve(result.examinations.size());
    for (const Examination& exam : result.examinations) {
        all.push_back(exam.kind);
    }
    return all;
}

TEST(Provoke, ASoundCommandPassesWhatAppliesAndSkipsTheRest) {
    Simulated subject([](const Setting* setting) {
        return under(setting, "weak") ? Trial{.missed = "too quick"} : Trial{};
    });
    const auto result = provoke(subject, {"a", "foreign", "weak"});
    EXPECT_EQ(kinds(result), (std::vector{Kind::passed, Kind::skipped, Kind::skipped}));
    EXPECT_EQ(result.examinations[0].tally.runs, 5);
    EXPECT_EQ(result.examinations[1].notes, Names{"not here"});
    EXPECT_EQ(result.examinations[2].notes, Names{"too quick"});
}

TEST(Provoke, ConfirmsTheSettingThatFailedAndSharesThePlainRuns) {
    Simulated subject([](const Setting* setting) {
        return Trial{(under(setting, "a") && setting->seed == 3) || under(setting, "c")};
    });
    const auto result = provoke(subject, {"a", "b", "c"});
    EXPECT_EQ(kinds(result), (std::vector{Kind::found, Kind::passed, Kind::found}));
    EXPECT_EQ(result.examinations[0].setting.seed, 3);
    EXPECT_EQ(result.examinations[0].tally.text(), "failed 4 of 4 runs");
    EXPECT_EQ(result.plain.runs, 23);
}

Trial polluted(const Setting* setting) {
    if (setting == nullptr) {
        return {};
    }
    if (!setting->values.empty()) {
        return {std::ranges::count(setting->values, "t123") == 1 &&
                setting->values.back() == "t999"};
    }
    Trial whole{true};
    for (int test = 0; test < 1000; ++test) {
        whole.suspects.push_back(fmt::format("t{}", test));
    }
    return whole;
}

TEST(Provoke, NarrowsAThousandTestsToThePolluterAndItsVictim) {
    Simulated subject(polluted);
    EXPECT_EQ(provoke(subject, {"order"}).examinations[0].setting.values, (Names{"t123", "t999"}));
    EXPECT_LE(subject.tally.runs, 24 + 23);
}

TEST(Provoke, AStopLeavesASuspectUnconfirmedOrAFindingWhole) {
    for (std::uint64_t budget = 0; budget < 40; ++budget) {
        Simulated subject(polluted, budget);
        const auto result = provoke(subject, {"order", "later"});
        const Kind first = budget < 4    ? Kind::untried
                           : budget < 24 ? Kind::unconfirmed
                                         : Kind::found;
        EXPECT_EQ(kinds(result), (std::vector{first, Kind::untried})) << budget;
        EXPECT_TRUE(result.examinations[0].setting.values.empty());
    }
}

TEST(Provoke, KeepsTheWholeSettingIfNoPartOfItFails) {
    Simulated subject([](const Setting* setting) {
        return Trial{setting != nullptr && setting->values.empty(), {}, {"x", "y"}};
    });
    const auto exam = provoke(subject, {"a"}).examinations[0];
    EXPECT_EQ(exam.kind, Kind::found);
    EXPECT_TRUE(exam.setting.values.empty());
}

TEST(Provoke, ARedCommandIsNotShaken) {
    Simulated subject([](const Setting*) { return Trial{true}; });
    const auto result = provoke(subject, {"a"});
    EXPECT_EQ(kinds(result), std::vector{Kind::untried});
    EXPECT_EQ(result.plain.text(), "failed 5 of 5 runs");
}

TEST(Provoke, ACommandThatBreaksForGoodGetsNoCulprit) {
    for (int sound_runs = 1; sound_runs < 40; ++sound_runs) {
        int run = 0;
        Simulated subject([&](const Setting*) { return Trial{run++ >= sound_runs}; });
        const auto result = provoke(subject, Names(8, "a"));
        EXPECT_EQ(std::ranges::count(kinds(result), Kind::found), 0);
        EXPECT_TRUE(result.plain.mixed());
    }
}

/// In how many diagnoses of eight conditions one is blamed, if only the first changes the odds.
int blamed(double plain_rate, double first_rate, int diagnoses) {
    std::mt19937_64 random(1);
    Names conditions(8, "other");
    conditions.front() = "first";
    int count = 0;
    for (int round = 0; round < diagnoses; ++round) {
        Simulated subject([&](const Setting* setting) {
            const double rate = under(setting, "first") ? first_rate : plain_rate;
            return Trial{std::bernoulli_distribution(rate)(random)};
        });
        count += std::ranges::count(kinds(provoke(subject, conditions)), Kind::found) > 0 ? 1 : 0;
    }
    return count;
}

TEST(Provoke, ACoinGetsNoCulprit) {
    EXPECT_EQ(blamed(0.5, 0.5, 20'000), 0);
    for (const double rate : {0.02, 0.05, 0.1, 0.2, 0.8}) {
        EXPECT_EQ(blamed(rate, rate, 100), 0) << rate;
        EXPECT_LE(blamed(rate, rate, 4'000), 4) << rate;
    }
}

TEST(Provoke, AConditionThatFailsOnlySomeRunsIsStillFound) {
    EXPECT_GE(blamed(0, 0.7, 200), 195);
    EXPECT_GE(blamed(0, 0.4, 200), 165);
}

} // namespace
} // namespace belljar::diagnose
