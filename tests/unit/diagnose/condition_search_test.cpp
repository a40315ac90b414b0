#include "belljar/diagnose/condition_search.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace belljar::diagnose {
namespace {

using conditions::Variation;
using Finding = ConditionResult::Kind;
using Names = std::vector<std::string>;

/// A command whose trials end as `model` says.
class SimulatedCommand : public CommandUnderTest {
public:
    explicit SimulatedCommand(std::function<Trial(const Variation*)> model,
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
    Trial run(const Variation* setting) override {
        Trial trial = model_(setting);
        count.add(trial.failed);
        return trial;
    }
    bool stopped() const override { return count.runs > budget_; }
    std::uint64_t failures() const override { return count.failures; }

    RunCount count;

private:
    std::function<Trial(const Variation*)> model_;
    std::uint64_t budget_;
};

bool under(const Variation* setting, std::string_view name) {
    return setting != nullptr && setting->name == name;
}

std::vector<Finding> kinds(const ShakeResult& result) {
    std::vector<Finding> all;
    all.reserve(result.results.size());
    for (const ConditionResult& tried : result.results) {
        all.push_back(tried.kind);
    }
    return all;
}

TEST(ConditionSearch, ASoundCommandPassesWhatAppliesAndSkipsTheRest) {
    SimulatedCommand command([](const Variation* setting) {
        return under(setting, "weak") ? Trial{.missed = "too quick"} : Trial{};
    });
    const auto result = search_conditions(command, {"a", "foreign", "weak"});
    EXPECT_EQ(kinds(result), (std::vector{Finding::passed, Finding::skipped, Finding::skipped}));
    EXPECT_EQ(result.results[0].count.runs, 5);
    EXPECT_EQ(result.results[1].notes, Names{"not here"});
    EXPECT_EQ(result.results[2].notes, Names{"too quick"});
}

TEST(ConditionSearch, ConfirmsTheSettingThatFailedAndSharesThePlainRuns) {
    SimulatedCommand command([](const Variation* setting) {
        return Trial{(under(setting, "a") && setting->seed == 3) || under(setting, "c")};
    });
    const auto result = search_conditions(command, {"a", "b", "c"});
    EXPECT_EQ(kinds(result), (std::vector{Finding::found, Finding::passed, Finding::found}));
    EXPECT_EQ(result.results[0].setting.seed, 3);
    EXPECT_EQ(result.results[0].count.text(), "failed 4 of 4 runs");
    EXPECT_EQ(result.plain.runs, 23);
}

Trial polluted(const Variation* setting) {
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

TEST(ConditionSearch, NarrowsAThousandTestsToThePolluterAndItsVictim) {
    SimulatedCommand command(polluted);
    EXPECT_EQ(search_conditions(command, {"order"}).results[0].setting.values,
              (Names{"t123", "t999"}));
    EXPECT_LE(command.count.runs, 24 + 23);
}

TEST(ConditionSearch, AStopLeavesASuspectUnconfirmedOrAFindingWhole) {
    for (std::uint64_t budget = 0; budget < 40; ++budget) {
        SimulatedCommand command(polluted, budget);
        const auto result = search_conditions(command, {"order", "later"});
        const Finding first = budget < 4    ? Finding::untried
                              : budget < 24 ? Finding::unconfirmed
                                            : Finding::found;
        EXPECT_EQ(kinds(result), (std::vector{first, Finding::untried})) << budget;
        EXPECT_TRUE(result.results[0].setting.values.empty());
    }
}

TEST(ConditionSearch, KeepsTheWholeSettingIfNoPartOfItFails) {
    SimulatedCommand command([](const Variation* setting) {
        return Trial{setting != nullptr && setting->values.empty(), {}, {"x", "y"}};
    });
    const auto tried = search_conditions(command, {"a"}).results[0];
    EXPECT_EQ(tried.kind, Finding::found);
    EXPECT_TRUE(tried.setting.values.empty());
}

TEST(ConditionSearch, ARedCommandIsNotShaken) {
    SimulatedCommand command([](const Variation*) { return Trial{true}; });
    const auto result = search_conditions(command, {"a"});
    EXPECT_EQ(kinds(result), std::vector{Finding::untried});
    EXPECT_EQ(result.plain.text(), "failed 5 of 5 runs");
}

TEST(ConditionSearch, ACommandThatBreaksForGoodGetsNoCulprit) {
    for (int sound_runs = 1; sound_runs < 40; ++sound_runs) {
        int run = 0;
        SimulatedCommand command([&](const Variation*) { return Trial{run++ >= sound_runs}; });
        const auto result = search_conditions(command, Names(8, "a"));
        EXPECT_EQ(std::ranges::count(kinds(result), Finding::found), 0);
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
        SimulatedCommand command([&](const Variation* setting) {
            const double rate = under(setting, "first") ? first_rate : plain_rate;
            return Trial{std::bernoulli_distribution(rate)(random)};
        });
        count +=
            std::ranges::count(kinds(search_conditions(command, conditions)), Finding::found) > 0
                ? 1
                : 0;
    }
    return count;
}

TEST(ConditionSearch, ACoinGetsNoCulprit) {
    EXPECT_EQ(blamed(0.5, 0.5, 20'000), 0);
    for (const double rate : {0.02, 0.05, 0.1, 0.2, 0.8}) {
        EXPECT_EQ(blamed(rate, rate, 100), 0) << rate;
        EXPECT_LE(blamed(rate, rate, 4'000), 4) << rate;
    }
}

TEST(ConditionSearch, AConditionThatFailsOnlySomeRunsIsStillFound) {
    EXPECT_GE(blamed(0, 0.7, 200), 195);
    EXPECT_GE(blamed(0, 0.4, 200), 165);
}

} // namespace
} // namespace belljar::diagnose
