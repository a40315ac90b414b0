#include "belljar/diagnose/blame.hpp"
#include "belljar/diagnose/suspects.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace belljar::diagnose {
namespace {

using Kind = Blame::Kind;
using Model = std::function<bool(const Subset&)>;

/// A hundred of the caller's variables, and those that belljar sets.
constexpr std::size_t variables = 110;

struct Simulated {
    Blame blame;
    std::uint64_t runs = 0;
    std::map<Subset, RunCount> counts;
};

Simulated simulate(const Model& fails, std::size_t likely = 0, std::size_t count = variables,
                   std::uint64_t budget = UINT64_MAX) {
    Simulated result;
    result.blame = blame({indices(count), likely}, [&](const Subset& on) -> std::optional<bool> {
        if (result.runs == budget) {
            return {};
        }
        ++result.runs;
        const bool failed = fails(on);
        result.counts[on].add(failed);
        return failed;
    });
    return result;
}

bool has(const Subset& on, const Subset& wanted) { return std::ranges::includes(on, wanted); }

void expect_found(const Subset& culprits, std::size_t likely, std::uint64_t most_runs) {
    for (const bool needed : {false, true}) {
        const auto result =
            simulate([&](const Subset& on) { return has(on, culprits) != needed; }, likely);
        ASSERT_EQ(result.blame.kind, Kind::found);
        ASSERT_EQ(result.blame.causes, std::vector<Subset>{culprits});
        ASSERT_LE(result.runs, most_runs);
        ASSERT_GE(result.counts.at(culprits).runs, 3);
    }
}

TEST(Blame, AnyOneCulpritTakesAtMost20RunsWithGoodBadOrNoLeads) {
    for (const std::size_t likely : {0, 1, 5, 60, 109}) {
        for (std::size_t culprit = 0; culprit < variables; ++culprit) {
            expect_found({culprit}, likely, 20);
        }
    }
}

TEST(Blame, APairTakesAtMost32Runs) {
    for (std::size_t second = 1; second < variables; ++second) {
        for (std::size_t first = (second - 1) % 9; first < second; first += 9) {
            expect_found({first, second}, (first + second) % 3 * 4, 32);
        }
    }
}

TEST(Blame, FindsLargerSetsUpToItsLimit) {
    expect_found({3, 40, 77}, 0, 44);
    const auto result = simulate([](const Subset& on) { return on.size() > 50; });
    EXPECT_EQ(result.blame.kind, Kind::too_many);
    EXPECT_TRUE(result.blame.causes.empty());
}

TEST(Blame, NamesEachOfSeveralIndependentCauses) {
    const auto two = simulate([](const Subset& on) { return has(on, {7}) || has(on, {90}); });
    EXPECT_EQ(two.blame.causes, (std::vector<Subset>{{7}, {90}}));
    EXPECT_FALSE(two.blame.more_causes);
    EXPECT_LE(two.runs, 32);

    const auto many = simulate([](const Subset& on) { return !on.empty(); });
    EXPECT_EQ(many.blame.kind, Kind::found);
    EXPECT_TRUE(many.blame.more_causes);
}

TEST(Blame, DropsAVariableThatOnlyUndoesAnother) {
    // 10 breaks it, unless 5 is there without 80.
    const auto result = simulate(
        [](const Subset& on) { return has(on, {10}) && (!has(on, {5}) || has(on, {80})); });
    EXPECT_EQ(result.blame.causes, std::vector<Subset>{{10}});
}

TEST(Blame, LeadsNameTheSuspectSooner) {
    const Model model = [](const Subset& on) { return has(on, {2}); };
    const auto led = simulate(model, 4, variables, 6);
    EXPECT_EQ(led.blame.kind, Kind::unconfirmed);
    EXPECT_EQ(led.blame.causes, std::vector<Subset>{{2}});
    EXPECT_TRUE(simulate(model, 0, variables, 6).blame.causes.empty());
}

TEST(Blame, ASearchThatIsStoppedFindsNothing) {
    for (std::uint64_t budget = 2; budget < 20; ++budget) {
        const auto result =
            simulate([](const Subset& on) { return has(on, {33}); }, 0, variables, budget);
        EXPECT_EQ(result.blame.kind, Kind::unconfirmed) << budget;
    }
}

TEST(Blame, TellsWhenBothEndsAgree) {
    for (const std::size_t count : {0, 1, 100}) {
        EXPECT_EQ(simulate([](const Subset&) { return false; }, 0, count).blame.kind,
                  Kind::passes_both_ways);
        EXPECT_EQ(simulate([](const Subset&) { return true; }, 0, count).blame.kind,
                  Kind::fails_both_ways);
    }
}

std::map<Kind, int> toss(double failure_rate, int diagnoses) {
    std::mt19937_64 random(1);
    std::bernoulli_distribution coin(failure_rate);
    std::map<Kind, int> kinds;
    for (int round = 0; round < diagnoses; ++round) {
        const auto [result, runs, counts] = simulate([&](const Subset&) { return coin(random); });
        ++kinds[result.kind];
        if (result.kind == Kind::flaky) {
            EXPECT_TRUE(result.causes.empty());
            EXPECT_TRUE(counts.at(result.flaky).mixed());
        }
    }
    return kinds;
}

TEST(Blame, ACoinGetsNoCulpritIn100Diagnoses) {
    for (const double failure_rate : {0.05, 0.2, 0.5, 0.8, 0.95}) {
        EXPECT_EQ(toss(failure_rate, 100)[Kind::found], 0) << failure_rate;
    }
    EXPECT_GE(toss(0.5, 100)[Kind::flaky], 98);
}

TEST(Blame, ACoinIsBlamedNoMoreThan20RunsMakeUnavoidable) {
    // 220 possible culprits, each with one sequence of 20 verdicts: 1 in 5,000 is expected.
    EXPECT_LE(toss(0.5, 5'000)[Kind::found], 5);
}

TEST(Blame, ACommandThatFailsByARhythmIsFlaky) {
    for (int period = 2; period < 6; ++period) {
        for (int phase = 0; phase < period; ++phase) {
            for (const std::size_t count : {1, 2, 7, 110}) {
                int run = 0;
                const Model model = [&](const Subset&) { return run++ % period == phase; };
                EXPECT_EQ(simulate(model, 0, count).blame.kind, Kind::flaky);
            }
        }
    }
}

TEST(Blame, NoiseNeverMovesTheBlameToAnInnocentVariable) {
    std::mt19937_64 random(2);
    std::bernoulli_distribution noise(0.05);
    const Subset pair{20, 70};
    for (int round = 0; round < 500; ++round) {
        const auto result =
            simulate([&](const Subset& on) { return has(on, pair) || noise(random); });
        if (result.blame.kind == Kind::found) {
            EXPECT_EQ(result.blame.causes, std::vector<Subset>{pair});
        }
    }
}

TEST(VariableSuspects, AreWhatTheCallerAndTheCleanEnvironmentDisagreeOn) {
    const host::Caller caller{.environment = {{"A*", "1"},
                                              {"-x", "1"},
                                              {"FIXED", "1"},
                                              {"LANG", "de"},
                                              {"PATH", "/bin"},
                                              {"WITHHELD", "1"}}};
    const plan::Variables clean{
        {"FIXED", {"2"}}, {"LANG", {"C"}}, {"PATH", {"/bin"}}, {"TZ", {"UTC"}}};
    policy::Policy policy{.set = {{"FIXED", "2", {policy::Layer::flag}}}};

    const Suspects suspects(variable_suspects(caller, clean, policy), {"PATH", "WITHHELD"});
    EXPECT_EQ(suspects.read().size(), 1);
    EXPECT_EQ(suspects(suspects.all()).flags(),
              (std::vector<std::string>{"--pass", "WITHHELD", "--pass=-x", "--pass", "LANG",
                                        "--unset", "TZ", "--pass", "A*"}));
    ASSERT_TRUE(suspects({0, 3}).apply(policy));
    EXPECT_EQ(policy.pass.at(0).name, "WITHHELD");
    EXPECT_EQ(policy.unset.at(0).name, "TZ");
}

} // namespace
} // namespace belljar::diagnose
