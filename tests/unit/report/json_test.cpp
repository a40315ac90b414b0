#include "belljar/report/report.hpp"

#include <gmock/gmock.h>

namespace belljar::report {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST(Report, AnEmptyOneIsARefusalWithNoVerbsPart) {
    const std::string json = to_json({});
    EXPECT_THAT(json, HasSubstr(R"("outcome": "error")"));
    EXPECT_THAT(json, HasSubstr(R"("exit_code": 125)"));
    EXPECT_THAT(json, HasSubstr(R"("command_status": null)"));
    for (const char* part : {"reads", "files", "tests", "verdict"}) {
        EXPECT_THAT(json, Not(HasSubstr(part)));
    }
}

TEST(Report, OnlyGapsAndWarningsAreGapsAndEachIsListedOnce) {
    Report report;
    report.add(Notes{{Severity::hint, "a"},
                     {Severity::gap, "b"},
                     {Severity::notice, "c"},
                     {Severity::warning, "d"},
                     {Severity::warning, "b"}});
    EXPECT_THAT(report.gaps, ElementsAre("b", "d"));
}

TEST(Report, ALedgerWriteDecidesTheExitCodeAndKeepsTheCommandsStatus) {
    Report report;
    report.conclude({.status = 3, .blocked = {{.path = "/l", .ledger = true, .fails_run = true}}});
    EXPECT_EQ(report.outcome, sandbox::Status::ledger_write);
    EXPECT_EQ(report.exit_code, 123);
    EXPECT_EQ(report.command_status, 3);
    EXPECT_THAT(to_json(report), HasSubstr(R"("outcome": "ledger-write")"));
}

TEST(Report, ACommandThatNeverStartedHasNoStatus) {
    Report report;
    report.conclude({.ending = sandbox::Ending::not_executed, .status = 127});
    EXPECT_EQ(report.exit_code, 127);
    EXPECT_EQ(report.command_status, std::nullopt);
}

TEST(Report, AnAuditNamesFilesByPathAndConnectionsByAddress) {
    const std::string json = to_json({.audit = Audit{.reads = {{"A", ReadState::mentioned, "sh"}},
                                                     .files = {{"/h/.gitconfig", "git", "t"}},
                                                     .connections = {{"[::1]:80", "curl"}}}});
    EXPECT_THAT(json, HasSubstr(R"({"name":"A","state":"mentioned","program":"sh",)"));
    EXPECT_THAT(json, HasSubstr(R"({"path":"/h/.gitconfig","program":"git","test":"t"})"));
    EXPECT_THAT(json, HasSubstr(R"({"address":"[::1]:80","program":"curl","test":null})"));
}

TEST(Report, ADiagnosisKeepsOddTextAsText) {
    const std::string json =
        to_json({.diagnosis = Diagnosis{Conclusion::found, 7, {{CulpritKind::file, "a\"\n\xff"}}}});
    EXPECT_THAT(json, HasSubstr(R"("verdict": "found")"));
    EXPECT_THAT(json, HasSubstr(R"({"kind":"file","name":"a\"\n\\x)"));
}

} // namespace
} // namespace belljar::report
