#include "belljar/sandbox/channel.hpp"
#include "belljar/sandbox/outcome.hpp"
#include "belljar/sandbox/scratch.hpp"
#include "belljar/sys/files.hpp"

#include <gtest/gtest.h>

#include <csignal>

namespace belljar::sandbox {
namespace {

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

TEST(Channel, CarriesAFailureAndADescriptorAndThenItsEnd) {
    auto ends = Channel::make();
    ASSERT_TRUE(ends.has_value());
    errno = ENOSPC;
    Message sent = Message::of(setup_failure(Missing::overlay, "mount", "/a b"));
    sent.descriptor.reset(::open("/dev/zero", O_RDONLY));
    ASSERT_TRUE(ends->first.send(sent));
    ends->first.close();

    const auto message = ends->second.receive();
    ASSERT_TRUE(message.has_value());
    EXPECT_EQ(message->kind, Message::failed);
    EXPECT_EQ(message->failure().missing, Missing::overlay);
    EXPECT_EQ(message->failure().subject, "/a b");
    EXPECT_EQ(message->failure().message, "cannot mount /a b: No space left on device");
    char byte = 1;
    EXPECT_EQ(::read(message->descriptor.get(), &byte, 1), 1);
    EXPECT_FALSE(ends->second.receive().has_value());
    EXPECT_EQ(errno, 0);
}

TEST(Latch, TellsBeingOpenedFromBeingAbandoned) {
    Latch latch;
    ASSERT_TRUE(latch.open());
    latch.become_waiter();
    EXPECT_TRUE(latch.wait());
    EXPECT_FALSE(latch.wait());
}

TEST(Scratch, ASweepSparesOneThatIsInUse) {
    std::string path;
    {
        const auto scratch = Scratch::create();
        path = scratch->path();
        Scratch::sweep();
        EXPECT_TRUE(exists(path));
        EXPECT_FALSE(Scratch::create_at(path).has_value());
    }
    EXPECT_FALSE(exists(path));
}

TEST(Outcome, TheStatusNeverClaimsMoreThanWasSeen) {
    EXPECT_EQ(Outcome{}.exit_code(), 0);
    EXPECT_EQ(Outcome{.inconclusive = true}.exit_code(), exit_status::refused);
    EXPECT_EQ((Outcome{.status = 3, .inconclusive = true}.exit_code()), 3);
    EXPECT_EQ(Outcome{.ending = Ending::timed_out}.exit_code(), exit_status::timeout);
    EXPECT_EQ(Outcome{.ending = Ending::cancelled}.exit_code(), 1);

    Outcome outcome{.ending = Ending::signalled, .status = exit_status::signal_base + SIGINT};
    EXPECT_TRUE(outcome.interrupted());
    outcome.blocked.push_back({.ledger = true, .known = true});
    EXPECT_EQ(outcome.result(), Status::failed);
    outcome.blocked.push_back({.ledger = true, .fails_run = true});
    EXPECT_EQ(outcome.exit_code(), exit_status::ledger_write);
}

} // namespace
} // namespace belljar::sandbox
