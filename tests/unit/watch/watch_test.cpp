#include "belljar/sys/text.hpp"
#include "belljar/watch/filter.hpp"
#include "belljar/watch/nesting.hpp"
#include "belljar/watch/scope.hpp"

#include <gtest/gtest.h>

#include <set>

namespace belljar::watch {
namespace {

Place file(std::string path, mode_t type = S_IFREG) {
    Place place{std::move(path), true};
    place.status.st_mode = type;
    return place;
}

plan::Restrictions example_rules() {
    plan::Restrictions rules;
    rules.ledgers.add({"/p/data/app.db", "", "policy:1", host::FileType::regular});
    rules.ledgers.add({"/p/logs", "*.jsonl", "policy:2", host::FileType::directory});
    rules.areas.add({{"/p", host::FileType::directory}, plan::Access::write});
    plan::Area vendor{{"/p/vendor", host::FileType::directory}, plan::Access::read_only};
    vendor.by_name = true;
    rules.areas.add(vendor);
    return rules;
}

Verdict judge(Action action, std::uint64_t flags, const Place& first, const Place& second = {},
              const plan::Restrictions& rules = example_rules()) {
    const Trap trap{calls.data(), action, flags};
    return Rulebook(rules, nullptr).judge({::getpid(), trap, first, second});
}

TEST(Rulebook, BlocksALedgerItsSideFilesAndItsGlobs) {
    for (const char* path : {"/p/data/app.db", "/p/data/app.db-wal", "/p/logs/a.jsonl"}) {
        const Verdict verdict = judge(Action::open, O_WRONLY | O_CREAT, Place{path});
        EXPECT_EQ(verdict.error, EROFS) << path;
        EXPECT_TRUE(verdict.ledger) << path;
    }
    for (const char* path : {"/p/data/app.db2", "/p/logs/a.txt", "/p/data/new"}) {
        EXPECT_EQ(judge(Action::open, O_WRONLY | O_CREAT, Place{path}).error, 0) << path;
    }
}

TEST(Rulebook, AnswersAFutileCallItselfAndRaisesNoAlarm) {
    const Verdict missing = judge(Action::open, O_WRONLY, Place{"/p/data/app.db"});
    EXPECT_EQ(missing.error, ENOENT);
    EXPECT_EQ(missing.path, "");
    const Verdict present = judge(Action::make, 0, file("/p/data/app.db"));
    EXPECT_EQ(present.error, EEXIST);
    EXPECT_EQ(present.path, "");
}

TEST(Rulebook, KeepsALedgersAncestorsInPlace) {
    EXPECT_EQ(judge(Action::rename, 0, file("/p/data", S_IFDIR), Place{"/p/old"}).rule, "policy:1");
    EXPECT_EQ(judge(Action::rename, 0, file("/p/other", S_IFDIR), Place{"/p/old"}).error, 0);
}

TEST(Rulebook, AReadOnlyPathIsRefusedAndIsNoLedger) {
    const Verdict verdict = judge(Action::remove, 0, file("/p/vendor/a"));
    EXPECT_EQ(verdict.error, EROFS);
    EXPECT_FALSE(verdict.ledger);
    EXPECT_EQ(judge(Action::open, O_WRONLY, file("/dev/null", S_IFCHR)).path, "");
}

TEST(Rulebook, AnswersAFutileCallInAReadOnlyPathItself) {
    const Verdict no_parent = judge(Action::open, O_WRONLY | O_CREAT, Place{"/p/vendor/new/a"});
    EXPECT_EQ(no_parent.error, ENOENT);
    EXPECT_EQ(no_parent.path, "");
    EXPECT_EQ(judge(Action::rename, 0, Place{"/p/vendor/a"}, Place{"/p/b"}).error, ENOENT);
    EXPECT_EQ(judge(Action::make, 0, file("/p/vendor", S_IFDIR)).error, EEXIST);
}

TEST(Nesting, RulesHoldAfterTheHandover) {
    const auto handover = decode_handover(encode(Handover{"token", example_rules()}));
    ASSERT_TRUE(handover.has_value());
    EXPECT_EQ(handover->token, "token");
    EXPECT_EQ(judge(Action::remove, 0, file("/p/logs/a.jsonl"), {}, handover->rules).rule,
              "policy:2");
    EXPECT_EQ(judge(Action::remove, 0, file("/p/vendor/a"), {}, handover->rules).error, EROFS);
    EXPECT_EQ(judge(Action::remove, 0, file("/p/a"), {}, handover->rules).error, 0);
    EXPECT_FALSE(decode_handover("belljar 1").has_value());
}

TEST(Tally, LosesNoCountWhenItOverflows) {
    constexpr std::uint64_t writes = 20'000;
    Tally tally;
    for (std::uint64_t i = 0; i < writes; ++i) {
        tally.add({fmt::format("/p/logs/{}", i), "create", true, "sh"});
    }
    const Findings findings = tally.take();
    std::uint64_t total = 0;
    for (const Attempt& attempt : findings.blocked) {
        total += attempt.count;
    }
    EXPECT_EQ(total, writes);
    EXPECT_LT(findings.blocked.size(), writes / 4);
    EXPECT_EQ(findings.notes.size(), 1);
}

#ifdef __x86_64__
TEST(Filter, KnowsEveryCallOfTheTable) {
    std::set<std::size_t> known;
    for (const CallNumber& each : call_numbers()) {
        known.insert(each.index);
    }
    for (std::size_t i = 0; i < calls.size(); ++i) {
        EXPECT_TRUE(known.contains(i)) << calls.at(i).name;
    }
}
#endif

} // namespace
} // namespace belljar::watch
