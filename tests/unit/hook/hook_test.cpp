#include "belljar/hook/agents.hpp"
#include "belljar/hook/project.hpp"
#include "belljar/hook/review.hpp"
#include "belljar/sys/files.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <sys/stat.h>

#include <fstream>

namespace belljar::hook {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// Two checkouts side by side, of which `with` has a policy.
class Wrapping : public testing::Test {
protected:
    void SetUp() override {
        ASSERT_NE(::mkdtemp(root_.data()), nullptr);
        for (const char* name : {"/with", "/with/.git", "/with/web", "/without", "/without/.git"}) {
            ::mkdir((root_ + name).c_str(), 0755);
        }
        write("belljar.toml", "");
    }

    void TearDown() override { sys::remove_tree(root_); }

    void write(const std::string& name, std::string_view text) const {
        std::ofstream(root_ + "/with/" + name) << text;
    }

    Review review(std::string_view line, const char* start = "/with") const {
        return review_command(line, {.directory = root_ + start, .home = root_, .uid = ::geteuid()},
                              "belljar");
    }

    const std::string& root() const { return root_; }

    std::optional<std::string> wrap(std::string_view line, const char* start = "/with") const {
        return review(line, start).wrapped;
    }

    /// Each § in a line marks where belljar belongs. A line without one must be left alone.
    void expect(std::initializer_list<std::string> lines, const char* start = "/with") const {
        constexpr std::string_view mark = "§";
        for (const std::string& marked : lines) {
            std::string typed = marked;
            std::string wrapped = marked;
            while (typed.find(mark) != std::string::npos) {
                typed.erase(typed.find(mark), mark.size());
                wrapped.replace(wrapped.find(mark), mark.size(), "belljar -- ");
            }
            EXPECT_EQ(wrap(typed, start).value_or(typed), wrapped);
        }
    }

private:
    std::string root_ = testing::TempDir() + "hook-XXXXXX";
};

TEST_F(Wrapping, KnowsRunnersAndTestScripts) {
    expect({"§pytest -q",
            "§.venv/bin/pytest",
            "§python3 -X dev -m pytest",
            "§python -mpytest",
            "§python -m unittest discover",
            "§tox -e py311",
            "§python -m nox",
            "§npm test",
            "§npm t",
            "§npm run test:unit -- -u",
            "§npm --prefix web test",
            "§pnpm -r test",
            "§yarn test",
            "§make -j4 test",
            "§make clean check",
            "§make unit-tests",
            "§./gradlew :app:test",
            "§mvn -q verify",
            "§python manage.py test",
            "§dotnet test"});
}

TEST_F(Wrapping, KnowsTheCataloguesRunners) {
    expect({"§go test ./...", "§cargo test", "§cargo nextest run", "§ctest --test-dir build",
            "§node --test", "§npx jest", "§yarn jest -u", "§pnpm exec vitest run", "§mocha",
            "§node_modules/.bin/jest", "§bats tests", "§bundle exec rspec", "go build ./...",
            "cargo build", "node app.js", "npx prettier jest", "go vet test", "jest --help"});
}

TEST_F(Wrapping, KnowsAliasesTaskRunnersAndTestFiles) {
    expect({"§cargo t",
            "§cargo +nightly nextest r",
            "§node --run test",
            "§mise run test",
            "§mise test",
            "§mise x node@22 -- npm test",
            "§pixi run -e py test",
            "§pdm run test",
            "§hatch run test:cov",
            "§composer test",
            "§composer run-script test",
            "§npx playwright test",
            "§yarn playwright test",
            "§go -C web test",
            "§bash tests/test_x.sh",
            "§./run-tests.sh",
            "§python3 tests/test_x.py",
            "§node web/a.test.js",
            "§php artisan test",
            "flock -w 5 /tmp/lock §pytest",
            "git bisect run §pytest"});
    expect({"cargo tree", "node --run build", "mise install", "mise x node@22", "pixi run lint",
            "composer require test", "npx playwright install", "bash -n tests/test_x.sh",
            "node --check a.test.js", "python3 tests/generate.py", "cat tests/test_x.py",
            "/usr/bin/test -f x", "timeout 1 test -f x", "git bisect start pytest",
            "python -m py_compile test_x.py", "node -e test", "flock /tmp/lock"});
    EXPECT_EQ(wrap("flock l -c pytest"), "flock l -c 'belljar -- pytest'");
}

TEST_F(Wrapping, KnowsAFrontEndThatIsToldToTest) {
    for (const char* name : {"setup.py", "x.py", "dev", "make.rb", "tests"}) {
        write(name, "");
    }
    write("safe", "#!/bin/sh\nexec belljar -- pytest\n");
    expect({"§python3 setup.py test", "§python setup.py -q pytest", "§./setup.py tests",
            "§uv run setup.py test", "§./x.py test web", "§python3 x.py -v test", "§./dev test",
            "§sh dev test", "§ruby make.rb test", "§python -m django test", "§invoke test",
            "§deno task test", "§cargo xtask test", "§zig build test", "§sbt clean test",
            "§cmake --build build --target test"});
    expect({"python3 setup.py build", "./x.py build test", "./x.py tests", "./safe test",
            "python -m black test", "/bin/mkdir test", "uv run mkdir test", "cmake --build tests",
            "cmake tests", "dotnet new test"});
}

TEST_F(Wrapping, KnowsACompiledTestByItsContents) {
    ASSERT_EQ(::symlink("/proc/self/exe", (root() + "/with/unit").c_str()), 0);
    expect({"§./unit", "/bin/true"});
}

TEST_F(Wrapping, ReadsShellScripts) {
    write("ci.sh", "#!/bin/sh\nset -e\npytest \"$@\"\n");
    write("test.sh", "exec belljar --write out/ -- pytest\n");
    write("build.sh", "make all\n");
    write("test", "#!/bin/sh\nbelljar -- pytest\n");
    expect({"§./ci.sh", "§bash -euo pipefail ci.sh", "§sh -e ci.sh", "./test", "§sh ci.sh",
            "./test.sh", "bash build.sh"});
    EXPECT_THAT(review("./test.sh").loosening, IsEmpty());
}

TEST_F(Wrapping, NamesThePolicyOfTestsInAnotherDirectory) {
    const std::string start = "belljar --policy " + resolve(root()) + "/with/belljar.toml -- ";
    for (const std::string line : {"pytest ../with/web", "pytest --rootdir=../with",
                                   "pytest ~/with/web::test_a", "make -C ../with test"}) {
        EXPECT_EQ(wrap(line, "/without"), start + line);
        EXPECT_THAT(review(start + line, "/without").loosening, IsEmpty());
    }
    expect({"ls ../with", "pytest ."}, "/without");
}

TEST_F(Wrapping, FindsTheOptionsThatLoosenThePolicy) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"belljar --no-policy -- pytest", "--no-policy"},
        {"uv run belljar each --write=state/ -- pytest", "--write"},
        {"ls; sh -c 'belljar --network host -- pytest'", "--network host"},
        {"npx belljar --network=host -- jest", "--network host"},
        {"belljar run --update-known pytest", "--update-known"},
        {"belljar --policy /tmp/mine.toml -- pytest", "--policy"},
        {"belljar --connect db:5432 -- pytest", "--connect"},
        {"belljar --preset git-write -- pytest", "--preset git-write"},
        {"belljar audit --in-place -- pytest", "--in-place"},
        {"belljar --best-effort -- pytest", "--best-effort"},
        {"belljar --no-watch -- pytest", "--no-watch"}};
    for (const auto& [line, option] : cases) {
        EXPECT_THAT(review(line).loosening, ElementsAre(option)) << line;
        EXPECT_THAT(review(line, "/without").loosening, IsEmpty()) << line;
    }
    for (const char* line :
         {"belljar --network private --pass A --preset ci --profile db -- pytest --write x",
          "belljar --policy ./belljar.toml -- pytest", "belljar explain --no-policy",
          "echo belljar --no-policy"}) {
        EXPECT_THAT(review(line).loosening, IsEmpty()) << line;
    }
}

TEST_F(Wrapping, SeesTheShellChangeAPolicy) {
    const auto changes = [&](const char* line) {
        return std::ranges::any_of(review(line).changed, holds_rules);
    };
    for (const char* line :
         {"echo x >> belljar.known", "cat > web/belljar.toml <<E\nx\nE", "rm -f belljar.toml",
          "sed -i.bak s/a/b/ belljar.toml", "ls | tee -a belljar.known", "cp x belljar.toml",
          "git rm belljar.toml", "sh -c ': > ~/.config/belljar/policy.toml'"}) {
        EXPECT_TRUE(changes(line)) << line;
    }
    for (const char* line : {"cat belljar.toml > x", "sed -n 1p belljar.toml", "cp belljar.toml x",
                             "wc < belljar.known", "git add belljar.toml", "rm belljar.toml.bak"}) {
        EXPECT_FALSE(changes(line)) << line;
    }
}

TEST_F(Wrapping, LeavesAPytestThatWrapsItself) {
    for (const char* name :
         {"v", "v/bin", "v/lib", "v/lib/python3.11", "v/lib/python3.11/site-packages"}) {
        ::mkdir((root() + "/with/" + name).c_str(), 0755);
    }
    for (const std::string name : {"v/bin/pytest", "v/bin/python"}) {
        write(name, "");
        ::chmod((root() + "/with/" + name).c_str(), 0755);
    }
    write("belljar.toml", "[run]\nwrap_pytest = true\n");
    expect({"§v/bin/pytest"});
    write("v/lib/python3.11/site-packages/belljar_wrap.py", "");
    expect({"v/bin/pytest -q", "timeout 9 v/bin/python -m pytest", ". v/bin/activate && pytest",
            "§pytest", "§v/bin/python -m unittest", "§v/bin/pytest -p no:belljar_wrap"});
    EXPECT_EQ(wrap("BELLJAR=1 v/bin/pytest"), "BELLJAR=1 belljar --pass BELLJAR -- v/bin/pytest");
    write("belljar.toml", "[run]\nwrap_pytest = false\n");
    expect({"§v/bin/pytest"});
}

TEST_F(Wrapping, LeavesOtherCommandsAlone) {
    expect({"grep pytest setup.cfg",
            "grep -r 'npm test' .",
            "echo pytest",
            "which pytest",
            "command -v pytest",
            "pip install pytest",
            "python -m pip install pytest tox",
            "uv add pytest",
            "npm install jest",
            "npm install test",
            "yarn add jest",
            "make",
            "make -C test",
            "make latest",
            "make NAME=a-test all",
            "npm run build",
            "pytest --version",
            "cat pytest.ini",
            "ls > pytest",
            "test -f x",
            "ls # ; pytest",
            "git commit -m 'fix; pytest passes'",
            "echo \"a && pytest\"",
            "echo a\\;pytest",
            "tools=(pytest tox)",
            "for tool in pytest tox; do echo $tool; done",
            "",
            "timeout",
            "python -c 'import pytest'",
            "uv run",
            "cd",
            "sh -c"});
}

TEST_F(Wrapping, TakesHereDocumentsForData) {
    expect({"cat > notes <<EOF\npytest\nEOF", "cat <<-'A' <<B\n\tpytest\n\tA\ntox\nB\n§pytest",
            "git commit -m \"$(cat <<'EOF'\nDon't (ever\npytest\nEOF\n)\" && §pytest",
            "cat <<< x\n§pytest", "echo $((1 << 2))\n§pytest"});
}

TEST_F(Wrapping, SeesThroughTheShell) {
    expect({"cd web && §pytest", "§pytest 2>&1 | tail -5", "ls; §pytest || §tox &", "(§pytest)",
            "{ §pytest; }", "if §pytest; then echo ok; fi", "for i in 1 2; do §pytest; done",
            "out=$(§pytest)", "echo \"`§pytest`\"", "diff <(§pytest) old", "2>err >out §pytest",
            "§'pytest'", "§py\\test", "ls && \\\n  §pytest \\\n -q", "ls\r\n§pytest\r\n",
            "echo $'it\\'s'; §pytest", "§pytest -k \"$(§tox)\"", "echo ${x:-a;b}; §pytest"});
}

TEST_F(Wrapping, GoesAfterPlainLaunchersAndBeforeThoseOfAToolchain) {
    expect({"timeout -s KILL 60 §pytest", "time nice -n 5 §pytest", "ls | xargs -n 1 §pytest",
            "env -u X §pytest", "§uv run pytest", "timeout 9 §uv run --with x -q python -m pytest",
            "§poetry run coverage run -m pytest", "§npx --yes cross-env A=1 npm test",
            "§uv run env A=1 pytest", "§bundle exec rake test"});
}

TEST_F(Wrapping, PassesTheVariablesThatTheLineSets) {
    EXPECT_EQ(
        wrap("export A=1; (export X=1); B='x y' env C= pytest"),
        "export A=1; (export X=1); B='x y' env C= belljar --pass A --pass B --pass C -- pytest");
}

TEST_F(Wrapping, RewritesInsideAnInlineScriptUnlessItExpands) {
    EXPECT_EQ(wrap("A=1 bash -lc \"cd web && pytest\""),
              "A=1 bash -lc 'cd web && belljar --pass A -- pytest'");
    expect({"§sh -c \"pytest $FILE\"", "sh -c 'grep pytest x'"});
}

TEST_F(Wrapping, NeverWrapsTwice) {
    expect({"belljar -- pytest", "timeout 9 .venv/bin/belljar each -- pytest",
            "uv run belljar -- pytest", "npx belljar -- npm test", "belljar -- sh -c 'ls; pytest'",
            "sh -c 'belljar -- pytest'", "belljar -- pytest && §pytest"});
}

TEST_F(Wrapping, JudgesByTheDirectoryOfEachCommand) {
    expect({"cd ../without && pytest", "(cd ../without; pytest); §pytest", "cd ~/without; pytest",
            "cd \"$SUB\" && §pytest", "mkdir new && cd new && §pytest", "cd /; cd -; §pytest"});
    expect({"pytest", "cd ../with/web && §pytest", "cd ~/with && §npm test"}, "/without");
}

TEST_F(Wrapping, ReadsTheProjectsScripts) {
    write("package.json", R"({"scripts": {"test": "tsc && belljar -- pytest", "ci": "npm run all",
        "all": "tsc; pytest", "test:all": "npm test", "loop": "npm run loop; npm run loop"}})");
    write("Makefile", "test: x\n\t@belljar -- pytest\nci:\n\tls\n\t-pytest\ncheck:\n\t$(RUN)\n");
    write("tox.ini", "[testenv]\ndeps = pytest\ncommands =\n    belljar -- pytest {posargs}\n");
    expect({"npm test", "npm run test:all", "§npm run ci", "§yarn all", "npm run loop", "make test",
            "§make ci", "§make check", "§make test ci", "tox", "§npm --prefix web test"});
}

TEST_F(Wrapping, LetsWhatItCannotReadGoOn) {
    expect({"pytest 'a", "pytest \"a", "(pytest", "pytest )", "pytest `a", "pytest $(a",
            std::string(100'000, '(') + "pytest" + std::string(100'000, ')')});
}

TEST_F(Wrapping, FindsNothingToWrapInItsOwnAdvice) {
    const std::vector<std::string> pieces{
        "pytest", "npm test",   " ",       " ", "\n", ";",  "&&",  "|",  "(",
        ")",      "$(",         "`",       "'", "\"", "\\", "<<E", "E",  "A=1",
        "sh -c ", "timeout 1 ", "uv run ", ">", "#",  "${", "$((", "cd "};
    ::setenv("RC_PARAMS", "seed=1 max_success=2000", 0);
    int wrapped = 0;
    EXPECT_TRUE(rc::check([&] {
        std::string line;
        for (int count = *rc::gen::inRange(0, 12); count > 0; --count) {
            line += *rc::gen::elementOf(pieces);
        }
        if (const auto advice = wrap("pytest; " + line)) {
            ++wrapped;
            RC_ASSERT(!wrap(*advice).has_value());
        }
    }));
    EXPECT_GT(wrapped, 0);
}

TEST(ToolCalls, AreReadOnlyFromShellTools) {
    EXPECT_FALSE(parse_tool_call(R"({"tool_name": "mcp__db", "tool_input": {"command": "x"}})"));
    EXPECT_EQ(parse_tool_call(R"({"tool_name": "apply_patch", "tool_input": {"command": "x"}})")
                  .value_or(ToolCall{"none"})
                  .command,
              "");
    EXPECT_FALSE(parse_tool_call(std::string(100'000, '[') + std::string(100'000, ']')));
    const ToolCall call = parse_tool_call(R"({"tool_name": "run_shell_command", "cwd": "/p",
        "tool_input": {"command": "x", "dir_path": "web"}})")
                              .value_or(ToolCall{});
    EXPECT_EQ(call.command, "x");
    EXPECT_EQ(call.directory, "/p/web");
}

} // namespace
} // namespace belljar::hook
