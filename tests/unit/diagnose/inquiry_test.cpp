#include "belljar/diagnose/inquiry.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <random>

namespace belljar::diagnose {
namespace {

using conditions::Condition;
using State = Tried::Kind;
using Words = std::vector<std::string>;
using Conditions = std::vector<const Condition*>;
using Behaviour = std::function<Observation(const Experiment&)>;

/// A command whose trials end as `behaviour` says.
class Simulation : public Lab {
public:
    Simulation(Behaviour behaviour, const Conditions& conditions, std::uint64_t budget = UINT64_MAX)
        : inquiry(*this, conditions, 5), behaviour_(std::move(behaviour)), budget_(budget) {
        inquiry.shake();
    }

    std::optional<Observation> run(const Experiment& experiment) override {
        if (runs == budget_) {
            return {};
        }
        ++runs;
        return behaviour_(experiment);
    }

    Result<conditions::Variations> vary(const Condition& condition, std::size_t count, bool /*red*/,
                                        std::size_t /*tests*/) override {
        if (&condition == &conditions::port) {
            return fail("not here");
        }
        conditions::Variations variations;
        for (std::uint64_t seed = 1; seed <= count; ++seed) {
            variations.settings.push_back({std::string(condition.name), {}, seed});
        }
        return variations;
    }

    bool follows_lists() const override { return true; }

    std::vector<State> states() const {
        std::vector<State> all;
        std::ranges::transform(inquiry.tried, std::back_inserter(all), &Tried::kind);
        return all;
    }

    /// Each confirmed finding as "CAUSE>VICTIM".
    std::multiset<std::string> pairs() const {
        std::multiset<std::string> all;
        for (const Finding& finding : inquiry.findings) {
            if (finding.confirmed) {
                const std::string cause = finding.polluters.empty()
                                              ? finding.setting.name
                                              : sys::join(finding.polluters, " and ");
                all.insert(cause + ">" + sys::join(finding.victims, ","));
            }
        }
        return all;
    }

    std::uint64_t runs = 0;
    Inquiry inquiry;

private:
    Behaviour behaviour_;
    std::uint64_t budget_;
};

bool under(const Experiment& experiment, std::string_view name) {
    return !experiment.changes.empty() && experiment.changes.front().name == name;
}

const Conditions three{&conditions::timezone, &conditions::locale, &conditions::file_mask};

TEST(Inquiry, ASoundCommandPassesWhatAppliesAndSkipsTheRest) {
    const Simulation command(
        [](const Experiment& trial) {
            return under(trial, "stall") ? Observation{.missed = "too quick"} : Observation{};
        },
        {&conditions::timezone, &conditions::port, &conditions::stall});
    EXPECT_EQ(command.states(), (std::vector{State::passed, State::skipped, State::skipped}));
    EXPECT_EQ(command.inquiry.tried[0].count.runs, 5);
    EXPECT_EQ(command.inquiry.tried[1].notes, Words{"not here"});
    EXPECT_EQ(command.inquiry.tried[2].notes, Words{"too quick"});
}

TEST(Inquiry, ConfirmsTheSettingThatFailedAndSharesThePlainRuns) {
    Simulation command(
        [](const Experiment& trial) {
            return Observation{(under(trial, "timezone") && trial.seed == 3) ||
                               under(trial, "umask")};
        },
        three);
    EXPECT_EQ(command.states(), (std::vector{State::found, State::passed, State::found}));
    EXPECT_EQ(command.inquiry.findings[0].with.seed, 3);
    EXPECT_EQ(command.inquiry.findings[0].count.text(), "failed 10 of 10 runs");
    EXPECT_LE(command.inquiry.evidence.count({}).runs, 12);
}

TEST(Inquiry, KeepsTheWholeSettingIfNoPartOfItFails) {
    const Simulation command(
        [](const Experiment& trial) {
            return Observation{
                under(trial, "home") && trial.changes[0].value.empty(), {}, {}, {"x", "y"}};
        },
        {&conditions::home});
    EXPECT_EQ(command.states(), std::vector{State::found});
    EXPECT_EQ(command.inquiry.findings[0].with.changes,
              (Changes{{Change::Kind::condition, "home"}}));
}

TEST(Inquiry, OneFaultOfTimingIsOneFinding) {
    const Simulation command(
        [](const Experiment& trial) { return Observation{!trial.changes.empty()}; },
        {&conditions::disk, &conditions::cpu, &conditions::stall});
    EXPECT_THAT(command.pairs(), testing::ElementsAre("disk>"));
    EXPECT_EQ(command.inquiry.tried[2].notes, Words{"taken for the same fault as disk"});
}

TEST(Inquiry, ACommandThatNothingCuresGetsNoCulprit) {
    Simulation command([](const Experiment&) { return Observation{true}; }, three);
    EXPECT_EQ(command.states(), std::vector(3, State::untried));
    EXPECT_EQ(command.inquiry.evidence.count({}).text(), "failed 5 of 5 runs");
    EXPECT_TRUE(command.inquiry.findings.empty());
}

TEST(Inquiry, ACommandThatBreaksForGoodGetsNoCulprit) {
    for (int sound_runs = 1; sound_runs < 18; ++sound_runs) {
        int run = 0;
        Simulation command([&](const Experiment&) { return Observation{run++ >= sound_runs}; },
                           three);
        EXPECT_FALSE(command.inquiry.found());
        EXPECT_TRUE(command.inquiry.evidence.count({}).mixed());
    }
}

TEST(Inquiry, AFlakeOfHashOrderGetsASeedThatReplaysIt) {
    std::mt19937_64 random(1);
    for (int round = 0; round < 100; ++round) {
        const Simulation command(
            [&](const Experiment& trial) {
                return Observation{(under(trial, "hash") ? trial.seed : random()) % 3 == 0};
            },
            {&conditions::hash, &conditions::timezone});
        ASSERT_THAT(command.pairs(), testing::ElementsAre("hash>"));
        EXPECT_EQ(command.inquiry.findings.back().with.seed % 3, 0);
    }
}

/// A suite of numbered tests. `fails` is given a test and those that have run before it.
Behaviour suite(int size, std::function<bool(int, const std::set<int>&)> fails) {
    return [size, fails = std::move(fails)](const Experiment& trial) {
        std::vector<int> order;
        for (const Change& change : trial.changes) {
            if (change.name == "order" && sys::parse_number(change.value)) {
                order.push_back(std::stoi(change.value));
            }
        }
        if (order.empty()) {
            order.resize(size);
            std::iota(order.begin(), order.end(), 0);
            if (trial.seed == 1) {
                std::ranges::reverse(order);
            } else if (trial.seed > 1) {
                std::ranges::shuffle(order, std::mt19937_64(trial.seed));
            }
        }
        Observation seen;
        std::set<int> before;
        for (const int test : order) {
            const bool failed = fails(test, before);
            seen.failed = seen.failed || failed;
            if (trial.steers_tests()) {
                seen.tests.push_back({std::to_string(test), failed ? runners::TestEnd::failed
                                                                   : runners::TestEnd::passed});
            }
            before.insert(test);
        }
        return seen;
    };
}

const Conditions both_orders{&conditions::order, &conditions::parallel};

TEST(Inquiry, FindsEveryVictimOfEveryPolluterOnceFromGreenAndFromRed) {
    for (const int first : {2, 37}) {
        const Simulation command(suite(40,
                                       [&](int test, const std::set<int>& before) {
                                           return (test == 5 && before.contains(first)) ||
                                                  (test >= 5 && test < 8 && before.contains(30)) ||
                                                  (test == 9 && !before.contains(8));
                                       }),
                                 both_orders);
        EXPECT_THAT(command.pairs(),
                    testing::UnorderedElementsAre(fmt::format("{}>5", first), "30>5", "30>6",
                                                  "30>7", "order>9"));
    }
}

TEST(Inquiry, FindsTestsThatPolluteOnlyTogetherAndBlamesNoneForABrokenTest) {
    const Simulation command(suite(40,
                                   [](int test, const std::set<int>& before) {
                                       return test == 20 || (test == 30 && before.contains(3) &&
                                                             before.contains(11));
                                   }),
                             both_orders);
    EXPECT_THAT(command.pairs(), testing::IsSupersetOf({"3 and 11>30"}));
    EXPECT_THAT(command.pairs(), testing::Each(testing::EndsWith(">30")));
}

TEST(Inquiry, ABrokenTestDoesNotShortenTheSearchForPolluters) {
    const auto shuffles = [](int broken) {
        const Behaviour tests = suite(9, [=](int test, const auto&) { return test == broken; });
        int count = 0;
        const Simulation command(
            [&](const Experiment& trial) {
                count += trial.steers_tests() && trial.seed > 1 ? 1 : 0;
                return tests(trial);
            },
            {&conditions::order});
        return count;
    };
    EXPECT_EQ(shuffles(4), shuffles(-1));
}

TEST(Inquiry, FindsTheVictimsThatOtherTestsMaskByCleaningUp) {
    int last = 0;
    // Every third test cleans up.
    const Simulation command(suite(60,
                                   [&](int test, const std::set<int>& before) {
                                       last = before.empty() || test % 3 == 0 ? 0 : last;
                                       last = test == 50 ? 50 : last;
                                       return last == 50 && test % 3 == 1 && test < 45;
                                   }),
                             {&conditions::order});
    EXPECT_EQ(command.pairs().size(), 15);
    EXPECT_THAT(command.pairs(), testing::Each(testing::StartsWith("50>")));
}

std::uint64_t runs_for(int size, int victims) {
    const Simulation command(suite(size,
                                   [&](int test, const std::set<int>& before) {
                                       return test < victims && before.contains(size / 3);
                                   }),
                             {&conditions::order});
    EXPECT_EQ(command.pairs().size(), victims);
    return command.runs;
}

TEST(Inquiry, TenTimesTheTestsCostAtMostFourMoreRuns) {
    EXPECT_LE(runs_for(2000, 1), runs_for(200, 1) + 4);
}

TEST(Inquiry, AFurtherVictimOfTheSamePolluterCostsTwoRuns) {
    // Two more set up the shared repeats, and a bisection may be one longer.
    EXPECT_LE(runs_for(200, 21), runs_for(200, 1) + std::size_t{2} * 20 + 3);
}

TEST(Inquiry, AStopLeavesASuspectUnconfirmed) {
    const auto polluted =
        suite(50, [](int test, const auto& before) { return test == 1 && before.contains(30); });
    bool suspected = false;
    for (std::uint64_t budget = 0; budget < 28; ++budget) {
        const Simulation command(polluted, {&conditions::order, &conditions::timezone}, budget);
        EXPECT_FALSE(command.inquiry.found()) << budget;
        EXPECT_EQ(command.states()[1], State::untried);
        suspected = !command.inquiry.findings.empty();
    }
    EXPECT_TRUE(suspected);
}

TEST(Inquiry, ATestThatTossesACoinGetsNoPolluterIn100Diagnoses) {
    std::mt19937_64 random(1);
    for (const double rate : {0.0, 0.1, 0.5, 0.9}) {
        const auto tossing = suite(20, [&](int test, const auto& /*before*/) {
            return test == 12 && std::bernoulli_distribution(rate)(random);
        });
        for (int round = 0; round < 100; ++round) {
            EXPECT_THAT(Simulation(tossing, conditions::catalogue()).pairs(), testing::IsEmpty());
        }
    }
}

/// In how many diagnoses of eight conditions one is blamed, if only `timezone` changes the odds.
int blamed(double plain_rate, double first_rate, int diagnoses) {
    std::mt19937_64 random(1);
    const Conditions eight{&conditions::timezone, &conditions::hash,    &conditions::locale,
                           &conditions::date,     &conditions::listing, &conditions::user,
                           &conditions::home,     &conditions::cpu};
    int count = 0;
    for (int round = 0; round < diagnoses; ++round) {
        const Simulation command(
            [&](const Experiment& trial) {
                const double rate = under(trial, "timezone") ? first_rate : plain_rate;
                return Observation{std::bernoulli_distribution(rate)(random)};
            },
            eight);
        count += command.inquiry.found() ? 1 : 0;
    }
    return count;
}

TEST(Inquiry, ACoinGetsNoCulprit) {
    EXPECT_EQ(blamed(0.5, 0.5, 20'000), 0);
    for (const double rate : {0.02, 0.05, 0.1, 0.2, 0.8}) {
        EXPECT_EQ(blamed(rate, rate, 100), 0) << rate;
        EXPECT_LE(blamed(rate, rate, 4'000), 4) << rate;
    }
}

TEST(Inquiry, AConditionThatFailsOnlySomeRunsIsStillFound) {
    EXPECT_GE(blamed(0, 0.7, 200), 195);
    EXPECT_GE(blamed(0, 0.4, 200), 165);
}

TEST(Experiment, FlagsNameEachValueTheDefaultsAndTheSeed) {
    EXPECT_EQ(experiment_for({"order", {"a", "b"}, 3, true}).flags(),
              (Words{"--condition", "order=a", "--condition", "order=b", "--condition", "defaults",
                     "--seed", "3"}));
    EXPECT_EQ(experiment_for({"cpu"}).flags(), (Words{"--condition", "cpu", "--seed", "0"}));
}

} // namespace
} // namespace belljar::diagnose
