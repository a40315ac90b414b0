#include "belljar/sys/duration.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/output_file.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <gtest/gtest.h>

#include <sys/stat.h>

#include <cstdio>
#include <random>

namespace belljar::sys {
namespace {

using namespace std::chrono_literals;

TEST(Path, IsNormalised) {
    EXPECT_EQ(normal_path("/a//b/./c/../d/"), "/a/b/d");
    EXPECT_EQ(normal_path("/../.."), "/");
    EXPECT_EQ(parent_path("/a"), "/");
    EXPECT_EQ(join_path("/", "a"), "/a");
    EXPECT_EQ(join_path("/a", "/b"), "/b");
}

TEST(Path, ContainmentEndsAtWholeNames) {
    EXPECT_TRUE(is_within("/a/b", "/a"));
    EXPECT_TRUE(is_within("/a", "/a"));
    EXPECT_FALSE(is_within("/ab", "/a"));
    EXPECT_FALSE(is_within("/a", ""));
    EXPECT_EQ(short_path("/a/b/c", "/a"), "b/c");
    EXPECT_EQ(short_path("/ab", "/a"), "/ab");
}

TEST(Duration, IsReadAsPeopleWriteIt) {
    EXPECT_EQ(parse_duration("1h30m").value(), 90min);
    EXPECT_EQ(parse_duration(" 1.5 s").value(), 1500ms);
    EXPECT_EQ(parse_duration("250ms").value(), 250ms);
    EXPECT_EQ(parse_duration("7").value(), 7s);
    EXPECT_EQ(format_duration(90min), "90m");
    for (const char* bad : {"", "0", "-1s", "1d", "s", "1.2.3s", "1h30", "99999999999999999999h"}) {
        EXPECT_FALSE(parse_duration(bad).has_value()) << bad;
    }
}

TEST(Text, ASlipGetsASuggestionAndAStrangerNone) {
    EXPECT_EQ(closest("portect", {"private", "protect"}), "protect");
    EXPECT_EQ(closest("banana", {"private", "protect"}), std::nullopt);
}

TEST(Escape, KeepsTextAndSpellsOutTheRest) {
    EXPECT_EQ(printable("café \x1b[2J\n\xff"), "café \\x1b[2J\\x0a\\xff");
    EXPECT_EQ(printable(" ::error::a::b ##[group]"), " \\x3a:error::a::b \\x23#[group]");
    EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
    EXPECT_EQ(valid_utf8("a\n\xed\xa0\x80\xc0\xaf"), "a\n\\xed\\xa0\\x80\\xc0\\xaf");
}

TEST(Escape, AShellReadsEveryWordBack) {
    constexpr std::string_view awkward = "a1%-) '\"\\$`*;!~\n\t\x1b\xc3\xa9\xff";
    std::mt19937 random(1);
    std::string script = "printf '%s\\0'";
    std::string expected;
    for (int i = 0; i < 300; ++i) {
        std::string word;
        for (auto length = random() % 8; length > 0; --length) {
            word += awkward[random() % awkward.size()];
        }
        EXPECT_EQ(printable(shell_quote(word)), shell_quote(word));
        script += ' ' + shell_quote(word);
        expected += word + '\0';
    }
    for (const char* name : {"bash -c ", "dash -c "}) {
        FILE* shell = ::popen((name + shell_quote(script)).c_str(), "r");
        ASSERT_NE(shell, nullptr);
        EXPECT_EQ(read_all(::fileno(shell)).value(), expected) << name;
        ::pclose(shell);
    }
}

class OnDisk : public testing::Test {
protected:
    void SetUp() override { ASSERT_NE(::mkdtemp(top.data()), nullptr); }
    void TearDown() override { EXPECT_TRUE(remove_tree(top)); }

    std::string top = testing::TempDir() + "belljar_unit_XXXXXX";
};

TEST_F(OnDisk, RemovingATreeFollowsNoLink) {
    ASSERT_EQ(::mkdir((top + "/kept").c_str(), 0700), 0);
    ASSERT_EQ(::mkdir((top + "/tree").c_str(), 0700), 0);
    ASSERT_TRUE(OutputFile::prepare(top + "/kept/file")->write("row"));
    ASSERT_EQ(::symlink("../kept", (top + "/tree/link").c_str()), 0);
    EXPECT_TRUE(remove_tree(top + "/tree"));
    EXPECT_EQ(list_directory(top), std::vector<std::string>{"kept"});
    EXPECT_EQ(read_file(top + "/kept/file").value(), "row");
}

TEST_F(OnDisk, ADeepUnreadableTreeIsRemoved) {
    Fd directory(::open(top.c_str(), O_RDONLY));
    for (int depth = 0; depth < 3000; ++depth) {
        ASSERT_EQ(::mkdirat(directory.get(), "deep", 0700), 0);
        Fd next(::openat(directory.get(), "deep", O_RDONLY));
        ASSERT_EQ(::fchmod(directory.get(), depth == 0 ? 0700 : 0), 0);
        directory = std::move(next);
    }
    EXPECT_TRUE(remove_tree(top + "/deep"));
    EXPECT_TRUE(list_directory(top).empty());
}

TEST_F(OnDisk, AnOutputFileKeepsTheLinkThatLeadsToIt) {
    ASSERT_EQ(::symlink("real", (top + "/link").c_str()), 0);
    const auto file = OutputFile::prepare(top + "/link");
    EXPECT_EQ(list_directory(top).size(), 1);
    ASSERT_TRUE(file->write("whole"));
    EXPECT_EQ(read_link(top + "/link"), "real");
    EXPECT_EQ(read_file(top + "/real").value(), "whole");
    EXPECT_FALSE(OutputFile::prepare(top).has_value());
    EXPECT_FALSE(OutputFile::prepare(top + "/absent/file").has_value());
}

} // namespace
} // namespace belljar::sys
