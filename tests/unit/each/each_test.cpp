#include "belljar/each/capture.hpp"
#include "belljar/each/junit.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <gmock/gmock.h>

#include <random>

namespace belljar::each {
namespace {

using namespace std::string_view_literals;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Shard, RefusesAllButKOfN) {
    for (const char* text : {"", "1", "0/1", "2/1", "1/0", "-1/2", "1/2/3", "a/b", "1/"}) {
        EXPECT_FALSE(Shard::parse(text)) << text;
    }
    EXPECT_EQ(Shard::parse("3/4").value().index, 3U);
}

TEST(Shard, DealsEachNameOnceAndEvenly) {
    for (const std::uint64_t count : {1, 2, 7, 16}) {
        std::vector<int> sizes(count);
        for (int number = 0; number < 16'000; ++number) {
            int holders = 0;
            for (std::uint64_t index = 1; index <= count; ++index) {
                const int held =
                    Shard{index, count}.holds(fmt::format("t[{}]", number * 16)) ? 1 : 0;
                holders += held;
                sizes[index - 1] += held;
            }
            ASSERT_EQ(holders, 1);
        }
        for (const int size : sizes) {
            EXPECT_NEAR(size * static_cast<double>(count), 16'000, 2'000);
        }
    }
}

// Machines of one CI matrix may run different versions.
TEST(Shard, NeverChanges) {
    EXPECT_TRUE((Shard{250, 1000}.holds("Ledger.Appends")));
    EXPECT_TRUE((Shard{550, 1000}.holds("tests/test_é.py::test_a[1]")));
}

TEST(Commands, NameTheLineOfANulByte) {
    EXPECT_THAT(parse_commands("true\na\0b"sv).error().message, HasSubstr("line 2"));
}

TEST(Commands, GoWithoutAShellOnlyWhereItWouldDoNothing) {
    const auto command = [](const char* line) { return parse_commands(line).value()[0].command; };
    EXPECT_THAT(command("/bin/echo -n a=b"), ElementsAre("/bin/echo", "-n", "a=b"));
    for (const char* line : {"exit 1", "A=/x /bin/true", "/bin/echo ~", "/bin/echo 'a'", "./absent",
                             "/bin/echo a*", "/bin/echo  a", "/bin/echo #a", "/bin/true;false"}) {
        EXPECT_THAT(command(line), ElementsAre("/bin/sh", "-c", line));
    }
}

TEST(Excerpt, KeepsBothEndsHoweverTheTextArrives) {
    std::mt19937 random(1);
    for (int round = 0; round < 500; ++round) {
        Excerpt excerpt(20);
        std::string all;
        for (auto parts = random() % 8; parts > 0; --parts) {
            const std::string part =
                fmt::format("{}{}{}", random(), random(), random()).substr(0, random() % 25);
            excerpt.add(part);
            all += part;
        }
        EXPECT_EQ(excerpt.text(),
                  all.size() <= 20
                      ? all
                      : fmt::format("{}\n[... {} bytes left out ...]\n{}", all.substr(0, 10),
                                    all.size() - 20, all.substr(all.size() - 10)));
    }
}

TEST(Capture, EndsThoughThePipeIsStillHeld) {
    const auto capture = Capture::start(1 << 20).value();
    const sys::Fd holder(::dup(capture->fd()));
    const std::string more_than_a_pipe_holds(300'000, 'x');
    ASSERT_TRUE(sys::write_all(holder.get(), more_than_a_pipe_holds));
    EXPECT_TRUE(capture->finish().text() == more_than_a_pipe_holds);
}

TEST(Capture, KeepsChosenLinesFromAnywhereInMuchOutput) {
    const auto capture = Capture::start(10, [](auto line) { return line.ends_with("ok"); }).value();
    const std::string noise(300'000, 'x');
    ASSERT_TRUE(sys::write_all(capture->fd(), noise + "\nfirst ok\n" + noise + "ok\n" + noise));
    capture->finish();
    EXPECT_THAT(capture->chosen_lines(), testing::MatchesRegex("first ok\nx+ok\n"));
}

TEST(Output, KeepsItsLayoutAndLosesItsControls) {
    EXPECT_EQ(printable_lines("a\tb\r\n\n\rc\x1b\xff\r"), "a\tb\n\n\\x0dc\\x1b\\xff\\x0d");
}

TEST(Junit, CountsEachVerdict) {
    const std::string xml =
        to_junit(std::vector<Job>(5, {"n", "g"}), {{TestStatus::passed, 1.25, ""},
                                                   {TestStatus::timeout, 0.0004, "late", "a<b"},
                                                   {TestStatus::error, 0, "gone"},
                                                   {TestStatus::skipped, 0, "disabled"},
                                                   {}});
    EXPECT_THAT(xml, HasSubstr(R"(tests="5" failures="1" errors="1" skipped="2" time="1.250")"));
    EXPECT_THAT(xml, HasSubstr(R"(<failure type="timeout" message="late">a&lt;b</failure>)"));
    EXPECT_THAT(xml, HasSubstr(R"(<skipped message="not run">not run</skipped>)"));
}

} // namespace
} // namespace belljar::each
