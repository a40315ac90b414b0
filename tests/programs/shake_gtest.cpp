// Suites that are green as they stand, for `belljar shake`.
#include <gtest/gtest.h>

#include <unistd.h>

#include <cstdlib>
#include <fstream>

namespace {

bool polluted = false;

/// Fails if another process has used the same scratch file.
void use_scratch_file() {
    const char* directory = std::getenv("TMPDIR");
    ASSERT_NE(directory, nullptr);
    const std::string path = std::string(directory) + "/scratch";
    std::ofstream(path, std::ios::app) << ::getpid() << '\n';
    std::ifstream users(path);
    for (pid_t user = 0; users >> user;) {
        EXPECT_EQ(user, ::getpid());
    }
}

TEST(Order, Victim) { EXPECT_FALSE(polluted); }
TEST(Order, Bystander) { EXPECT_GT(::getpid(), 0); }
TEST(Order, Polluter) {
    polluted = true;
    EXPECT_TRUE(polluted);
}

TEST(Parallel, Export) { use_scratch_file(); }
TEST(Parallel, Import) { use_scratch_file(); }

TEST(Sound, First) { EXPECT_GT(::getpid(), 0); }
TEST(Sound, Second) { EXPECT_EQ(::getuid(), ::geteuid()); }

} // namespace
