#include "belljar/report/github.hpp"

#include <gmock/gmock.h>

namespace belljar::report {
namespace {

const policy::Policy in_service{.project = "/top/svc", .git_top = "/top"};

TEST(GitHub, PlacesAnOffenceAtItsTestsLine) {
    Report report;
    watch::Attempt attempt{"/top/svc/ledger", "append", true, "python3", "", "rule", "t.py::a"};
    attempt.fails_run = true;
    attempt.file = "t.py";
    attempt.line = 7;
    report.blocked = {attempt};
    EXPECT_THAT(workflow_commands(findings(report, in_service.project), in_service),
                testing::StartsWith("\n::error file=svc/t.py,line=7,title=t.py%3A%3Aa::"));
    report.blocked[0].fails_run = false;
    report.blocked[0].known = true;
    EXPECT_TRUE(findings(report, in_service.project).empty());
}

TEST(GitHub, NamesNoFileOutsideTheCheckout) {
    EXPECT_EQ(
        workflow_commands({{Finding::Level::notice, "t", "../../x", 1, {"a", "b"}}}, in_service),
        "\n::notice title=t::a%0Ab\n");
}

TEST(GitHub, KeepsTheSummaryWithinItsLimit) {
    const Finding large{.title = std::string(5000, '\n'),
                        .details = std::vector(50, std::string(5000, 'x'))};
    const std::string summary = step_summary(std::vector(100, large), in_service, "run", 123);
    EXPECT_LT(summary.size(), 1U << 20);
    EXPECT_THAT(summary, testing::HasSubstr("100 findings"));
}

} // namespace
} // namespace belljar::report
