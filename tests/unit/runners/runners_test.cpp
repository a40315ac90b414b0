#include "belljar/runners/gtest.hpp"
#include "belljar/runners/pytest.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <gmock/gmock.h>

#include <algorithm>

namespace belljar::runners {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<std::string>;

const host::Caller nobody{.environment = {{"PATH", "/nowhere:/bin"}}, .directory = "/"};

Words words(std::string_view line) {
    const auto parts = sys::split(line, ' ');
    return {parts.begin(), parts.end()};
}

sandbox::Request request_for(std::string_view line) {
    return {.caller = &nobody, .command = words(line)};
}

/// The plugin's log, written with bars for NULs.
std::string log_of(std::string text) {
    std::ranges::replace(text, '|', '\0');
    return text;
}

Words described(const std::vector<Ran>& ran) {
    Words lines;
    for (const Ran& test : ran) {
        lines.push_back(fmt::format("{} {}", "PFS"[static_cast<int>(test.verdict)], test.name));
    }
    return lines;
}

Words added_names(const sandbox::Request& request) {
    Words names;
    for (const plan::Addition& addition : request.options.additions) {
        names.push_back(addition.name);
    }
    return names;
}

TEST(Recognise, GoesByWordsAndProgramFiles) {
    const std::vector<std::pair<const char*, Runner>> cases{
        {"pytest -x", Runner::pytest},
        {".venv/bin/py.test", Runner::pytest},
        {"python3.12 -X dev -W error -m pytest", Runner::pytest},
        {"python -Bmpytest", Runner::pytest},
        {"python venv/bin/pytest", Runner::pytest},
        {"python tool.py -m pytest", Runner::pytest_wrapper},
        {"uv run pytest", Runner::pytest_wrapper},
        {"python -m", Runner::other},
        {"make test", Runner::other},
        {"cat /dev/zero /", Runner::other},
        {"/proc/self/exe", Runner::gtest},
        {"env A=1 /proc/self/exe", Runner::gtest},
        {"./wrapper.sh --gtest_brief", Runner::gtest},
    };
    for (const auto& [line, runner] : cases) {
        EXPECT_EQ(recognise(request_for(line)), runner) << line;
    }
}

TEST(Plugin, IsAttachedOnceAndNamedOnlyWhereItCannotGoMissing) {
    auto direct = request_for("python -m pytest");
    attach_pytest_plugin(direct);
    attach_pytest_plugin(direct);
    EXPECT_THAT(added_names(direct), ElementsAre("PYTHONPATH", "PYTEST_PLUGINS", "BELLJAR_PYTEST"));

    auto wrapped = request_for("make test");
    wrapped.policy.presets = {"python"};
    attach_pytest_plugin(wrapped);
    EXPECT_THAT(added_names(wrapped), ElementsAre("PYTHONPATH", "BELLJAR_PYTEST"));
}

TEST(PytestLog, FollowsTestsThatOverlapOrNeverEnd) {
    const auto ran = pytest::parse_results(log_of("Ba|Bb|Fa|Sb|Sa|Eb|Ea|Bc|Ec|Bd|Ed"));
    EXPECT_THAT(described(ran), ElementsAre("F a", "S b", "P c", "F d"));
}

TEST(PytestLog, GivesAStemOnlyIfTheCommandEndsInPytestsArguments) {
    const std::string log = log_of("L|A-x|Atests|K-x|P../t.py|Tsub/t.py::a[::]|");
    const Listing listing = pytest::parse_listing(log, words("uv run pytest -x tests")).value();
    EXPECT_EQ(test_command(listing, listing.tests.at(0)), words("uv run pytest -x ../t.py::a[::]"));
    EXPECT_TRUE(pytest::parse_listing(log, words("make -s pytest")).value().stem.empty());
    EXPECT_THAT(pytest::parse_listing("", words("pytest")).error().message, HasSubstr("plugin"));
}

TEST(GtestOutput, FollowsTestsThatOverlapOrNeverEnd) {
    const auto ran = gtest::parse_results("[ RUN      ] A.a\n[ RUN      ] P/B.b/0\n"
                                          "no newline[       OK ] A.a (0 ms)\n"
                                          "[  FAILED  ] P/B.b/0, where GetParam() = 1 (0 ms)\n"
                                          "[ RUN      ] C.c\n[  SKIPPED ] C.c\n"
                                          "[  FAILED  ] A.a\n[ RUN      ] D.d\n");
    EXPECT_THAT(described(ran), ElementsAre("P A.a", "F P/B.b/0", "S C.c", "F D.d"));
}

TEST(GtestOutput, ListsTestsAmongTheProgramsOwnLines) {
    const Listing listing = gtest::parse_listing(
        "Loading settings.\n  from a file\nP/DISABLED_A.\n  a/0  # GetParam() = \"x.\"\n"
        "T/0.  # TypeParam = a b\n  t\ndone\n  in 1 ms\n",
        words("./t --gtest_filter=* -v"), {});
    ASSERT_EQ(listing.tests.size(), 2U);
    EXPECT_EQ(listing.tests[0].name, "P/DISABLED_A.a/0");
    EXPECT_TRUE(listing.tests[0].disabled);
    EXPECT_EQ(listing.tests[1].name, "T/0.t");
    EXPECT_EQ(listing.stem, words("./t -v"));
}

TEST(GtestFilter, SelectsNoMoreThanItIsGiven) {
    EXPECT_EQ(gtest::filter({"A.a-b", "n::B.b"}), "--gtest_filter=A.a?b:n??B.b");
    EXPECT_EQ(gtest::filter({}), "--gtest_filter=-*");
}

TEST(GtestSession, PassesALongSelectionInAFile) {
    auto request = request_for("./t");
    const Words names(38'000, "Suite.Test");
    const auto session = Session::prepare(request, Runner::gtest, {.only = names});
    ASSERT_TRUE(session);
    const std::string& flag = request.command.back();
    ASSERT_TRUE(flag.starts_with("--gtest_flagfile="));
    EXPECT_TRUE(sys::read_file(flag.substr(flag.find('=') + 1)).value() == gtest::filter(names));
    EXPECT_FALSE(Session::prepare(request, Runner::gtest, {.order = Order::reversed}));
}

} // namespace
} // namespace belljar::runners
