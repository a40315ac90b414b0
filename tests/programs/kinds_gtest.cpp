// A test of each kind that GoogleTest has, for `belljar each`. Each that runs adds its name to
// ran.txt. Those of the suite Bad do not pass.
#include <gtest/gtest.h>

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

namespace {

void append(const std::string& path, const std::string& line) {
    const int fd = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0644);
    if (fd >= 0) {
        dprintf(fd, "%s\n", line.c_str());
        close(fd);
    }
}

class Recorded : public testing::Test {
    void SetUp() override {
        const auto* test = testing::UnitTest::GetInstance()->current_test_info();
        append("ran.txt", std::string(test->test_suite_name()) + "." + test->name());
    }
};

void claim_temporary_file() {
    const char* directory = std::getenv("TMPDIR");
    ASSERT_NE(directory, nullptr);
    const std::string path = std::string(directory) + "/claimed";
    EXPECT_NE(access(path.c_str(), F_OK), 0);
    append(path, "mine");
}

using Plain = Recorded;
TEST_F(Plain, Claims) { claim_temporary_file(); }
TEST_F(Plain, ClaimsToo) { claim_temporary_file(); }
TEST_F(Plain, Skips) { GTEST_SKIP() << "not today"; }
TEST_F(Plain, DISABLED_Waits) {}

class Valued : public Recorded, public testing::WithParamInterface<std::string> {};
TEST_P(Valued, IsNotEmpty) { EXPECT_FALSE(GetParam().empty()); }
INSTANTIATE_TEST_SUITE_P(Words, Valued, testing::Values("a b.", "  # c\nd"));

template <class Number> class Typed : public Recorded {};
using Numbers = testing::Types<int, double>;
TYPED_TEST_SUITE(Typed, Numbers);
TYPED_TEST(Typed, StartsAtZero) { EXPECT_EQ(TypeParam{}, 0); }

using Bad = Recorded;
TEST_F(Bad, Fails) { FAIL() << "the sum is wrong"; }
TEST_F(Bad, Crashes) { std::abort(); }
TEST_F(Bad, LeavesEarly) { std::exit(0); }
TEST_F(Bad, WritesTheLedger) { append("ledger.txt", "fake"); }

} // namespace
