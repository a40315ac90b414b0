#include "belljar/report/rerun.hpp"

#include <gtest/gtest.h>

namespace belljar::report {
namespace {

std::string rerun(const std::vector<std::string>& words) {
    return without_values(
        words,
        {.environment = {{"TOKEN", "it's-a-secret"}, {"PIN", "1234"}, {"HOME", "/usr/bin"}}});
}

TEST(Rerun, AnExportedValueBecomesAReference) {
    EXPECT_EQ(rerun({"env", "KEY=1234", "t", "--key=it's-a-secret"}),
              R"(env KEY="$PIN" t --key="$TOKEN")");
    EXPECT_EQ(rerun({"sh", "-ec", "A=b curl it's-a-secret x"}),
              R"(sh -ec 'A=b curl '"$TOKEN"' x')");
}

TEST(Rerun, AnyOtherValueIsLeftToBeExported) {
    EXPECT_EQ(rerun({"--set", "key=two words", "--", "make", "-j2", "KEY=hunter2"}),
              R"(--set key="${key?}" -- make -j2 KEY="${KEY?}")");
}

TEST(Rerun, PathsSwitchesAndSettingsStay) {
    EXPECT_EQ(rerun({"env", "CI=true", "N=12", "AT=/usr/bin", "t", "-o", "addopts=-qqq", ""}),
              "env CI=true N=12 AT=/usr/bin t -o addopts=-qqq ''");
}

} // namespace
} // namespace belljar::report
