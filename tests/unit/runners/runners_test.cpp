#include "belljar/runners/builtin.hpp"
#include "belljar/runners/session.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <gmock/gmock.h>

#include <algorithm>

namespace belljar::runners {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const host::Caller nobody{.environment = {{"PATH", "/nowhere:/bin"}}, .directory = "/"};

Words words(std::string_view line) {
    const auto parts = sys::split(line, ' ');
    return {parts.begin(), parts.end()};
}

sandbox::Request request_for(std::string_view line) {
    return {.caller = &nobody, .command = words(line)};
}

/// An exchange directory with the hooks' log, which is written with bars for NULs.
sandbox::Scratch log_of(std::string text) {
    std::ranges::replace(text, '|', '\0');
    auto exchange = sandbox::Scratch::create().value();
    EXPECT_TRUE(write_exchange_file(exchange.path() + "/log", text));
    return exchange;
}

Words described(const std::vector<TestResult>& results) {
    Words lines;
    for (const TestResult& test : results) {
        lines.push_back(fmt::format("{} {}", "PFS"[static_cast<int>(test.end)], test.id));
    }
    return lines;
}

const Runner& runner_named(const char* name) {
    return *recognise({.caller = &nobody, .runner = name});
}

Words selecting(const Runner& runner, std::string_view line, const Listing& listing,
                const std::vector<ListedTest>& tests) {
    std::vector<const ListedTest*> chosen;
    std::ranges::transform(tests, std::back_inserter(chosen), [](auto& test) { return &test; });
    return runner.select({words(line), nobody}, listing, chosen, false).command;
}

Words added_names(const sandbox::Request& request) {
    Words names;
    for (const plan::Addition& addition : request.options.additions) {
        names.push_back(addition.name);
    }
    return names;
}

TEST(Recognise, GoesByWordsAndProgramFiles) {
    const std::vector<std::pair<const char*, const char*>> cases{
        {"pytest -x", "pytest"},
        {".venv/bin/py.test", "pytest"},
        {"python3.12 -X dev -W error -m pytest", "pytest"},
        {"python -Bmpytest", "pytest"},
        {"python venv/bin/pytest", "pytest"},
        {"uv run --with x pytest", "pytest"},
        {"python -m coverage run -m unittest", "unittest"},
        {"python tool.py -m pytest", ""},
        {"pip install pytest", ""},
        {"python -m", ""},
        {"env", ""},
        {"make test", ""},
        {"cat /dev/zero /", ""},
        {"/proc/self/exe", "gtest"},
        {"env -u B A=1 timeout 5s /proc/self/exe", "gtest"},
        {"./wrapper.sh /proc/self/exe", ""},
        {"./wrapper.sh --gtest_brief", "gtest"},
        {"node --import tsx --test", "node"},
        {"node server.js", ""},
        {"node --experimental-vm-modules node_modules/jest/bin/jest.js", "jest"},
        {"npx --yes vitest run", "vitest"},
        {"yarn mocha", "mocha"},
        {"npm install jest", ""},
        {"go test ./...", "go"},
        {"go -C test build", ""},
        {"go -C svc test", "go"},
        {"go -C", ""},
        {"npx playwright test", "playwright"},
        {"npx playwright install", ""},
        {"go build test", ""},
        {"cargo +nightly test", "cargo"},
        {"bundle exec rspec", "rspec"},
        {"cargo nextest run", "nextest"},
        {"cargo nextest list", ""},
    };
    for (const auto& [line, name] : cases) {
        const Runner* runner = recognise(request_for(line));
        EXPECT_EQ(runner != nullptr ? runner->name() : "", name) << line;
        EXPECT_EQ(is_test_command(words(line), nobody), runner != nullptr) << line;
        const watch::Attempt by_a_group{.ledger = true, .naming = watch::Naming::group};
        EXPECT_EQ(each_command(request_for(line), {}, {by_a_group}).empty(), runner == nullptr)
            << line;
    }
}

TEST(Advice, IsGivenForAnUnnamedWriteOnlyIfATestMayHaveMadeIt) {
    const auto advised = [](const char* line, const char* program) {
        return !each_command(request_for(line), {}, {{.ledger = true, .program = program}}).empty();
    };
    EXPECT_TRUE(advised("ctest", "sh"));
    EXPECT_TRUE(advised("cargo test", "rust_out"));
    EXPECT_TRUE(advised("vitest", "node"));
    EXPECT_FALSE(advised("cargo test", "build-script-build"));
    EXPECT_FALSE(advised("pytest", "python3"));
    EXPECT_FALSE(advised("mvn test", "java"));
}

TEST(Recognise, GivesWayToTheFlag) {
    EXPECT_THAT(names(), testing::UnorderedElementsAreArray(words(
                             "pytest unittest gtest catch2 ctest go cargo node jest vitest mocha "
                             "bats rspec junit nextest playwright none")));
    auto request = request_for("pytest");
    request.runner = "none";
    attach_hooks(request);
    EXPECT_EQ(recognise(request), nullptr);
    EXPECT_THAT(added_names(request), ElementsAre());
}

TEST(Plugin, IsAttachedOnceAndNamedOnlyWhereItCannotGoMissing) {
    auto direct = request_for("python -m pytest");
    attach_hooks(direct);
    attach_hooks(direct);
    EXPECT_THAT(added_names(direct),
                ElementsAre("BELLJAR_PROJECT", "PYTHONPATH", "PYTEST_PLUGINS", "BELLJAR_PYTEST"));

    auto wrapped = request_for("make test");
    wrapped.policy.presets = {"python"};
    attach_hooks(wrapped);
    EXPECT_THAT(added_names(wrapped),
                ElementsAre("BELLJAR_PROJECT", "PYTHONPATH", "BELLJAR_PYTEST"));
}

const Runner& pytest() { return *recognise(request_for("pytest")); }

TEST(Log, FollowsTestsThatOverlapOrNeverEnd) {
    const auto ran = pytest().results(log_of("Ba|Bb|Fa|Sb|Sa|Eb|Ea|Bc|Ec|Bd|Ed").path(), "");
    EXPECT_THAT(described(ran), ElementsAre("F a", "S b", "P c", "F d"));
}

TEST(Log, GivesAListingOnlyIfTheCommandEndsInPytestsArguments) {
    const auto log = log_of("L|A-x|Atests|K-x|P../t.py|Tsub/t.py::a[::]|");
    const auto read = [](const char* line, const sandbox::Scratch& exchange) {
        return pytest().read_listing(request_for(line), exchange.path(), {}, "");
    };
    const Listing listing = read("uv run pytest -x tests", log).value();
    EXPECT_EQ(selecting(pytest(), "", listing, listing.tests),
              words("uv run pytest -x ../t.py::a[::]"));
    EXPECT_FALSE(read("make -s pytest", log));
    EXPECT_THAT(read("pytest", log_of("")).error().message, HasSubstr("plugin"));
}

TEST(Description, KeepsOptionsAndReplacesWhatChoseTheTests) {
    const std::vector<ListedTest> tests{{"A", "./p", "^A$", "", false, 0},
                                        {"B", "./p", "^B$", "", false, 0}};
    const Listing listing{.programs = {{"/p", {}, {"/p.test"}}}};
    EXPECT_EQ(
        selecting(runner_named("go"), "go test -run X -tags a ./... -race -args b", listing, tests),
        words("go test -count=1 -run ^A$|^B$ ./p -tags a -race -args b"));
    EXPECT_EQ(
        selecting(runner_named("cargo"), "cargo test -p c x -- y --nocapture", listing, tests),
        words("cargo test -p c -- --nocapture --exact ^A$ ^B$"));
}

TEST(Description, CountsOrNamesWhatRan) {
    EXPECT_THAT(described(runner_named("cargo").results(
                    "", "test result: FAILED. 1 passed; 1 failed; 1 ignored; 0 measured\n")),
                ElementsAre("F ", "S ", "P "));
    EXPECT_THAT(described(runner_named("go").results(
                    "", "x--- PASS: A (0s)\n    --- FAIL: A/b (0s)\n--- SKIP: B (0s)\n")),
                ElementsAre("P A", "S B"));
}

TEST(GtestOutput, FollowsTestsThatOverlapOrNeverEnd) {
    const auto ran = gtest().results("", "[ RUN      ] A.a\n[ RUN      ] P/B.b/0\n"
                                         "no newline[       OK ] A.a (0 ms)\n"
                                         "[  FAILED  ] P/B.b/0, where GetParam() = 1 (0 ms)\n"
                                         "[ RUN      ] C.c\n[  SKIPPED ] C.c\n"
                                         "[  FAILED  ] A.a\n[ RUN      ] D.d\n");
    EXPECT_THAT(described(ran), ElementsAre("P A.a", "F P/B.b/0", "S C.c", "F D.d"));
}

TEST(GtestOutput, ListsTestsAmongTheProgramsOwnLines) {
    const char* output =
        "Loading settings.\n  from a file\nP/DISABLED_A.\n  a/0  # GetParam() = \"x.\"\n"
        "T/0.  # TypeParam = a b\n  t\ndone\n  in 1 ms\n";
    const Listing listing =
        gtest().read_listing(request_for("./t --gtest_filter=* -v"), "", {}, output).value();
    ASSERT_EQ(listing.tests.size(), 2U);
    EXPECT_EQ(listing.tests[0].name, "P/DISABLED_A.a/0");
    EXPECT_TRUE(listing.tests[0].disabled);
    EXPECT_EQ(listing.tests[1].name, "T/0.t");
    EXPECT_EQ(listing.command, words("./t -v"));
}

TEST(GtestFilter, SelectsNoMoreThanItIsGiven) {
    EXPECT_THAT(selecting(gtest(), "", {}, {{"A.a-b"}, {"n::B.b"}}),
                ElementsAre("--gtest_filter=A.a?b:n??B.b"));
    auto request = request_for("./t");
    ASSERT_TRUE(Session::prepare(request, gtest(), {.only = Words{}}));
    EXPECT_EQ(request.command.back(), "--gtest_filter=-*");
}

TEST(GtestSession, PassesALongSelectionInAFile) {
    auto request = request_for("./t");
    const Words names(38'000, "Suite.Test");
    const auto session = Session::prepare(request, gtest(), {.only = names});
    ASSERT_TRUE(session);
    const std::string& flag = request.command.back();
    ASSERT_TRUE(flag.starts_with("--gtest_flagfile="));
    EXPECT_TRUE(sys::read_file(flag.substr(flag.find('=') + 1)).value() ==
                "--gtest_filter=" + sys::join(names, ":"));
    EXPECT_FALSE(Session::prepare(request, gtest(), {.order = Order::reversed}));
}

} // namespace
} // namespace belljar::runners
