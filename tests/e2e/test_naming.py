"""A plain run names the guilty test, by one name wherever its runner was started."""

import json
import re

import pytest

from naming import JEST, KNOWN_MARK, NAMINGS, PYTHON, Naming, blamed, check_maven, follow_advice

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user")]


@pytest.mark.parametrize("runner", NAMINGS)
def test_the_runner(world, runner):
    NAMINGS[runner].install(world)
    NAMINGS[runner].check(world)


@pytest.mark.parametrize("runner", ["pytest", "unittest", "node", "jest", "playwright", "rspec"])
def test_a_finding_has_its_tests_file_and_line(world, runner):
    suite = NAMINGS[runner]
    suite.install(world)
    result = world.run("--format", "github", "--", *suite.from_top)
    [(file, line)] = re.findall(r"(?m)^::error file=(.*?),line=(\d+).*state/itself",
                                result.stdout + result.stderr)
    assert "itself" in (world.project / file).read_text().splitlines()[int(line) - 1]


@pytest.mark.parametrize("runner", [name for name, suite in NAMINGS.items() if suite.failures
                                    if name != "node-24"])
def test_a_hook_changes_nothing_in_what_a_sound_suite_prints(world, runner):
    NAMINGS[runner].install(world)
    NAMINGS[runner].check_that_it_prints_the_same(world)


def test_the_hook_changes_nothing_in_what_googletest_prints(world):
    on, off = (world.run(*flags, "--write", ".", "--", world.bin / "kinds_gtest",
                         "--gtest_print_time=0")
               for flags in ([], ["--runner", "none"]))
    assert (on.stdout, on.stderr) == (off.stdout, off.stderr) and "[       OK ]" in on.stdout


def test_pytests_one_line_tracebacks_tell_of_the_write(world):
    NAMINGS["pytest"].install(world)
    result = world.run("--", "python3", "-m", "pytest", "--tb=line", cwd=world.project / "svc")
    assert re.search(r"(?m)^tests/test_it.py:\d+: .*belljar blocked a write.*itself", result.stdout)
    assert "\nNone\n" not in result.stdout


def test_maven_fails_the_guilty_junit_tests(world):
    suite = check_maven(world, parallel=False)
    world.host, world.backend = "docker", "landlock"
    check_that_an_update_keeps_the_skipped(world, suite, "shop.ItTest#{}", "skips", "innocent")


def check_that_an_update_keeps_the_skipped(world, suite, form, skipped, passed):
    entries = [f"{form.format(title)}\tstate/rows\n" for title in (skipped, passed)]
    known = world.write("belljar.known", "".join([f"{KNOWN_MARK}\n", *entries]).encode())
    result = world.run("--update-known", "--", *suite.command, cwd=world.project / "svc")
    assert result.returncode == 0, result
    assert [entry in known.read_text() for entry in entries] == [True, False], result


# jest has no way for a test to skip itself.
@pytest.mark.parametrize("runner, form, text", [
    ("node", "test/it.test.cjs > {}",
     'const { it } = require("node:test"); it("skips", (t) => t.skip()); it("runs", () => {});'),
    ("mocha", "test/it.test.cjs > {}",
     'it("skips", function () { this.skip(); }); it("runs", () => {});'),
    ("vitest-5", "test/it.test.mjs > {}",
     'import { it } from "vitest"; it("skips", (t) => t.skip()); it("runs", () => {});'),
    ("playwright", "test/it.test.cjs › {}", 'const it = require("@playwright/test").test;'
     'it("skips", () => it.skip()); it("runs", () => {});'),
    ("rspec", "spec/it_spec.rb > it {}",
     'RSpec.describe("it") { it("skips") { skip }; it("runs") {} }')])
def test_an_update_keeps_the_entries_of_a_test_that_skips_itself(world, runner, form, text):
    NAMINGS[runner].install(world)
    world.write(f"svc/{form.split()[0]}", text)
    check_that_an_update_keeps_the_skipped(world, NAMINGS[runner], f"svc/{form}", "skips", "runs")


@pytest.mark.parametrize("runner, old, new", [
    ("jest", "test/it.test.cjs", "other/it.test.cjs"), ("go", "b/it_test.go", "d/it_test.go")])
def test_an_entry_does_not_excuse_a_new_test_of_the_same_title_elsewhere(world, runner, old, new):
    suite, directory = NAMINGS[runner], world.project / "svc"
    suite.install(world)
    assert world.run("--update-known", "--", *suite.command, cwd=directory).returncode == 0
    world.write(directory / new, (directory / old).read_text())
    result, report = world.report("run", "--", *suite.command, cwd=directory)
    unexcused = [entry["test"] for entry in report["blocked"] if not entry["known"]]
    assert result.returncode == 123 and unexcused
    assert all(f"svc/{new.partition('/')[0]}" in test for test in unexcused), result


def test_each_go_package_gets_the_each_command_for_just_that_package(world):
    NAMINGS["go"].install(world)
    result = world.run("--", "go", "test", "-vet=off", "./...", cwd=world.project / "svc")
    assert [(line, each.returncode, re.findall(r"svc/(.) > TestIt", each.stdout))
            for line, each in follow_advice(world, result)] == [
        (f"each -- go test ./{name} -vet=off", 1, [name]) for name in "bc"]


def test_a_cargo_target_gets_the_each_command_for_just_that_target(world):
    NAMINGS["cargo"].install(world)
    world.write("svc/tests/other.rs", "#[test] fn elsewhere() {}")
    result = world.run("--", "cargo", "test", "--offline", "--", "--test-threads=2", "pool",
                       "elsewhere", cwd=world.project / "svc")
    [(_, each)] = follow_advice(world, result)
    assert "it/it > a_long_module_name::pool" in each.stdout and each.returncode == 1, each
    assert "elsewhere" not in re.sub("rerun: .*", "", each.stdout)


@pytest.mark.parametrize("policy, name", [("belljar.toml", "svc/b"), ("svc/b/belljar.toml", ".")])
def test_a_go_package_is_named_when_go_starts_belljar(world, policy, name):
    NAMINGS["go"].install(world)
    (world.project / "belljar.toml").rename(world.project / policy)
    result = world.bare("go", "test", "-vet=off", "-exec", " ".join([*world.launcher(), "--"]), ".",
                        cwd=world.project / "svc/b", env={"TMPDIR": str(world.outside)})
    assert result.returncode != 0 and f"(package {name})" in result.stdout + result.stderr, result


def test_concurrent_tests_get_the_each_command_for_just_their_file(world):
    suite = NAMINGS["jest"]
    suite.install(world)
    world.write("svc/test/it.test.cjs", 'it("elsewhere", () => {});')
    world.write("svc/test/also-it.test.cjs", """
        it.concurrent("innocent", async () => {});
        it.concurrent("guilty", async () => require("fs").writeFileSync("../state/x", ""));
    """)
    [(_, each)] = follow_advice(world, world.run("--", *JEST, cwd=world.project / "svc"))
    assert "FAIL guilty" in each.stdout and "innocent" in each.stdout, each
    assert "elsewhere" not in each.stdout


def test_each_gives_a_test_and_a_fixture_the_names_that_a_plain_run_does(world):
    NAMINGS["pytest"].install(world)
    _, report = world.report("each", "--", "python3", "-m", "pytest",
                             cwd=world.project / "svc/tests")
    assert blamed(report) == NAMINGS["pytest"].blamed


def test_playwrights_cache_outlives_the_run(world):
    NAMINGS["playwright"].install(world)
    world.write("package.json", "{}")
    world.write("it.spec.ts", 'require("@playwright/test").test("a", (): void => {});')
    cached = []
    for _ in range(2):
        assert world.run("--", "playwright", "test", "it.spec.ts").returncode == 0
        cached.append({path: path.stat().st_mtime_ns
                       for path in world.home.glob(".cache/belljar/playwright/*/*.js")})
    assert cached[0] and cached[0] == cached[1]


def test_each_takes_playwright(world):
    NAMINGS["playwright"].install(world)
    world.write("svc/test/it.test.cjs", """
        const { test } = require("@playwright/test");
        test.describe("a (b)", { tag: "@slow" }, () => {
          test("c", () => {});
          test("c d", () => require("fs").writeFileSync("../state/x", ""));
          test.skip("e", () => {});
        });
    """)
    result, report = world.report("each", "--", "playwright", "test", cwd=world.project / "svc")
    assert [(test["name"], test["outcome"]) for test in report["tests"]] == [
        (f"test/it.test.cjs › a (b) › {title}", outcome) for title, outcome in
        (("c", "passed"), ("c d", "ledger-write"), ("e", "skipped"))], result
    assert blamed(report) == {"x": "svc/test/it.test.cjs › a (b) › c d"}


def test_each_takes_nextests_options_and_filters(world):
    NAMINGS["nextest"].install(world)
    result, report = world.report(
        "each", "--", *NAMINGS["nextest"].command, "-j", "2", "--no-fail-fast", "--retries=0",
        "--status-level", "fail", "-E", "test(itself)", cwd=world.project / "svc")
    assert {test["name"].partition("::")[2]: test["outcome"] for test in report["tests"]} == {
        "itself": "ledger-write", "itself_not": "passed"}, result


def test_each_says_why_it_does_not_take_junit(world):
    result = world.run("each", "--runner", "junit", "--", "true")
    assert result.returncode == 125 and "Maven and Gradle cannot" in result.stderr


@pytest.mark.parametrize("method", ["forkserver", "spawn"])
def test_a_child_of_multiprocessing_is_the_running_tests(world, method):
    Naming({"test_it.py": PYTHON + f"""
    import multiprocessing, os, tempfile

    def work(name):
        write(name) if name else None
        return tempfile.gettempdir(), os.environ["XDG_STATE_HOME"]

    def check(name):
        with multiprocessing.get_context("{method}").Pool(1) as pool:
            assert pool.apply(work, [name]) == work("")

    def test_first(): check("")
    def test_second(): check("")
    def test_third(): check("third")
    """}, [], {}).install(world)
    result, report = world.report("run", "--", "python3", "-m", "pytest", "svc")
    assert blamed(report) == {"third": "svc/test_it.py::test_third"}
    assert "1 failed, 2 passed" in result.stdout and "assert (" not in result.stdout, result
    assert "callback" not in result.stdout and "may not have acted" not in result.stdout


@pytest.mark.parametrize("restore", ["process.env = { ...saved }",
                                     "Object.assign(process.env, saved)"])
@pytest.mark.parametrize("runner", ["jest", "mocha", "node", "vitest-5"])
def test_a_saved_copy_of_the_environment_does_not_undo_a_tests_directories(world, runner, restore):
    suite = NAMINGS[runner]
    suite.install(world)
    [file] = (world.project / "svc/test").iterdir()
    start = {"node": 'const { it, beforeEach } = require("node:test");',
             "vitest-5": 'import { it, beforeEach } from "vitest";'}.get(runner, "")
    world.write(file, start + f"""
        const saved = {{ ...process.env }}, os = require("os"), fs = require("fs");
        beforeEach(() => {{ {restore}; }});
        for (const name of "ab") it(name, () => {{
          require("assert").equal(process.env.TMPDIR, os.tmpdir());
          fs.mkdirSync(os.tmpdir() + "/x");
        }});
    """)
    result = world.run("--", *suite.command, cwd=world.project / "svc")
    assert result.returncode == 0, result


def test_vitest_prints_no_colours_to_a_pipe(world):
    NAMINGS["vitest-5"].install(world)
    world.write("svc/test/it.test.mjs", """
        import { it, expect } from "vitest";
        it("differs", () => expect({ a: 1 }).toEqual({ a: 2 }));
    """)
    result = world.run("--", "vitest", "run", env={"AI_AGENT": "made-up"})
    output = result.stdout + result.stderr
    assert result.returncode == 1 and '"a": 2' in output and "\x1b" not in output, result


def test_the_hooks_outlast_a_task_runner_that_passes_on_only_node_options(world):
    suite = NAMINGS["mocha"]
    suite.install(world)
    world.write("svc/package.json", json.dumps({"scripts": {
        "test": "env -i NODE_OPTIONS=\"$NODE_OPTIONS\" PATH=\"$PATH\" mocha"}}))
    suite.run(world, [], ["npm", "test"], world.project / "svc")
