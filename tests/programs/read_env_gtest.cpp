// A suite whose tests read variables and write a file, for the audit to attribute.
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>

namespace {

const char* const at_start = std::getenv("M_START");

TEST(Settings, Model) { EXPECT_EQ(std::getenv("M_MODEL"), at_start); }

TEST(Settings, Child) { EXPECT_EQ(std::system("echo \"$M_CHILD\" > seen.txt"), 0); }

TEST(Settings, OwnValue) {
    setenv("M_OWN", "mine", 1);
    EXPECT_STREQ(std::getenv("M_OWN"), "mine");
}

} // namespace
