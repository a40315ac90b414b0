#include "belljar/sys/text.hpp"
#include "belljar/watch/filter.hpp"
#include "belljar/watch/nesting.hpp"
#include "belljar/watch/scope.hpp"

#include <arpa/inet.h>
#include <gtest/gtest.h>

#include <set>

namespace belljar::watch {
namespace {

TEST(Nesting, RulesHoldAfterTheHandover) {
    plan::Restrictions rules;
    rules.table.add({plan::Kind::write, {"/p", host::FileType::directory}});
    rules.table.add({.kind = plan::Kind::protect,
                     .file = {"/p/logs", host::FileType::directory},
                     .origin = {policy::Layer::file, "policy:2"},
                     .glob = "*.jsonl"});
    const auto handover = decode_handover(encode(Handover{"token", rules}));
    ASSERT_TRUE(handover.has_value());
    EXPECT_EQ(handover->token, "token");
    const plan::Table& table = handover->rules.table;
    EXPECT_EQ(row_of(table.decide(plan::Question{"/p/logs/a.jsonl"})).origin.text, "policy:2");
    EXPECT_TRUE(std::holds_alternative<plan::Real>(table.decide(plan::Question{"/p/logs/a"})));
    EXPECT_TRUE(std::holds_alternative<plan::Refused>(table.decide(plan::Question{"/q"})));
    EXPECT_FALSE(decode_handover("belljar 1").has_value());
}

TEST(Write, KnowsWhichCallsFailWhateverTheRulesSay) {
    const auto error_of = [](Action action, std::uint64_t flags, const Place& first) {
        const Trap trap{calls.data(), action, flags};
        return Write{::getpid(), trap, first, {"/other"}}.error_by_names();
    };
    Place present{"/p", true};
    present.status.st_mode = S_IFREG;
    EXPECT_EQ(error_of(Action::open, O_WRONLY, {"/p"}), ENOENT);
    EXPECT_EQ(error_of(Action::rename, 0, {"/p"}), ENOENT);
    EXPECT_EQ(error_of(Action::make, 0, present), EEXIST);
    EXPECT_EQ(error_of(Action::open, O_WRONLY | O_CREAT | O_EXCL, present), EEXIST);
    EXPECT_EQ(error_of(Action::open, O_WRONLY, present), 0);
}

TEST(AllowedPeers, ListsAnAddressInEitherFormAndNoOther) {
    const std::vector<policy::Address> listed{{"198.51.100.1", 80}, {"2001:db8::1", 0}};
    AllowedPeers peers(listed);
    Workers workers;
    const auto lists = [&](const char* host, std::uint16_t port) {
        sockaddr_in6 address{AF_INET6, htons(port)};
        ::inet_pton(AF_INET6, host, &address.sin6_addr);
        return peers.lists(
            Peer::from({reinterpret_cast<const char*>(&address), sizeof address}, ""), workers);
    };
    EXPECT_TRUE(lists("::ffff:198.51.100.1", 80));
    EXPECT_FALSE(lists("::ffff:198.51.100.1", 8080));
    EXPECT_FALSE(lists("::ffff:198.51.100.10", 80));
    EXPECT_TRUE(lists("2001:db8::1", 443));
    EXPECT_FALSE(lists("2001:db8::10", 443));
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

TEST(Tally, KeepsRoomByCountingWritesWithTheDirectoryThatTheirTestMade) {
    constexpr std::uint64_t files = 20'000;
    Tally tally;
    const auto add = [&](std::string path, const char* test, Change change) {
        tally.add({.path = std::move(path),
                   .ledger = true,
                   .test = test,
                   .shadowed = true,
                   .change = change});
    };
    add("/p/out", "first", Change::new_directory);
    for (std::uint64_t i = 0; i < files; ++i) {
        add(fmt::format("/p/out/{}", i), "first", Change::other);
    }
    add("/p/out/late", "second", Change::other);
    const Findings findings = tally.take();
    EXPECT_EQ(findings.blocked.front().count + findings.blocked.size() - 2, files + 1);
    EXPECT_EQ(findings.blocked.back().path, "/p/out/late");
    EXPECT_TRUE(findings.notes.empty());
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
