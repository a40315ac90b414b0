"""The hooks for node --test, jest, vitest and mocha under a plain run."""

import json
import re

import pytest

from runner_suites import link_node_modules

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user"), pytest.mark.loose]

COMMANDS = {"node": "node --test", "jest": "jest", "vitest": "vitest run --globals",
            "mocha": "mocha"}
HELPER = """
    const fs = require("fs"), os = require("os"), assert = require("assert");
    const { execSync, spawn } = require("child_process");
    const { describe, it, before, after, afterEach, beforeAll = before, afterAll = after } =
      globalThis.it ? globalThis : require("node:test");
    const write = (name) => { try { fs.appendFileSync("state/" + name, "x"); } catch {} };
    const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
"""


def run(world, runner, tests, script="{}", policy="", arguments=()):
    """Runs `npm test`. Returns the process, and the test that each write is charged to."""
    link_node_modules(world)
    world.mkdir("state")
    world.policy(f'[paths]\nprotect = ["state/"]\n[run]\n{policy}')
    world.write("package.json", json.dumps({"scripts": {"test": script.format(COMMANDS[runner])}}))
    for name, text in tests.items():
        world.write(f"test/{name}.test.js", HELPER + text)
    result, report = world.report("run", "--", "npm", "test", "--", *arguments)
    assert not list((world.project / "state").iterdir())
    return result, {entry["path"].rpartition("/")[2]: entry["test"] or ""
                    for entry in report["blocked"] if entry["ledger"]}


def failures(result):
    output = re.sub("\x1b.*?m", "", result.stdout + result.stderr)
    [count] = re.findall(r"(?m)(\d+) failing|^\S fail (\d+)|Tests:? +(\d+) failed", output) or ["0"]
    return int("".join(count))


@pytest.mark.parametrize("runner", COMMANDS)
def test_each_write_is_charged_to_its_test_and_to_no_other(world, runner):
    result, charged = run(world, runner, {"a": """
        write("loading");
        describe("suite", () => {
          beforeAll(() => write("set-up"));
          it("itself", () => write("itself"));
          it("child", () => { execSync("echo x >> state/child || true", { stdio: "ignore" }); });
          it("unawaited", () => { fs.appendFile("state/unawaited", "x", () => {}); });
          it("innocent", () => {});
          it("leaves", () => { sleep(1).then(() => { write("timer"); globalThis.rung = true; }); });
          it("waits", async () => { while (!globalThis.rung) await sleep(5); });
          let left;
          it("spawns", () => { left = spawn("sh", ["-c", "read line; echo x >> state/left"]); });
          it("outlasts", () => new Promise((resolve) => left.on("exit", resolve).stdin.end()));
          it("sees nothing of the hooks", () => {
            assert.equal(process.env.NODE_OPTIONS, "--no-warnings");
            assert.doesNotMatch(execSync("env") + "", /BELLJAR_|^PATH=.*\\/lib:/m);
          });
        });
        describe("other", () => {
          afterEach(() => write("afterwards"));
          it("afterwards", () => {});
        });
    """}, script="NODE_OPTIONS=--no-warnings {}")
    guilty = ["itself", "child", "unawaited", "afterwards"]
    assert all(charged.pop(name).endswith(" " + name) for name in guilty), result
    assert re.fullmatch(r"\(a process that .* spawns left running, or else .* outlasts\)",
                        charged.pop("left"))
    # A timer that fires before its test has ended is that test's.
    timer = charged.pop("timer")
    assert re.search(r"leaves( left running.*\))?$", timer)
    assert charged == dict.fromkeys(["loading", "set-up"], "(test/a.test.js, outside any test)")
    assert (result.returncode, failures(result)) == (123, 4 + timer.endswith("leaves")), result


def test_an_idle_timer_is_not_blamed_for_a_test_that_is_busy_with_files(world):
    result, charged = run(world, "mocha", {"a": """
        let rung = false;
        it("leaves", () => { setTimeout(() => { rung = true; }, 50); });
        it("writes", async () => {
          for (let more = 20; more > 0; more -= rung) await fs.promises.stat(".");
          write("busy");
        });
    """})
    assert (charged, failures(result)) == ({"busy": "test/a.test.js > writes"}, 1)


@pytest.mark.parametrize("runner, tests", [
    ("node", 'describe("s", { concurrency: 2 }, () => { it("a", slow); it("b", slow); });'),
    ("jest", 'it.concurrent("a", slow); it.concurrent("b", slow);'),
    ("vitest", 'it.concurrent("a", slow); it.concurrent("b", slow);')])
def test_tests_that_run_at_the_same_time_name_their_file(world, runner, tests):
    slow = 'const slow = async () => { await sleep(50); write("x"); };'
    result, charged = run(world, runner, {"a": slow + tests}, policy="per_test = true")
    assert charged == {"x": "(test/a.test.js, whose tests run at the same time)"}
    assert (result.returncode, failures(result)) == (123, 0)


@pytest.mark.parametrize("runner, start, arguments", [
    ("jest", "jest.retryTimes(1);", ["--maxWorkers=2"]), ("vitest", "", ["--retry=1"]),
    ("mocha", "", ["--retries=1", "--parallel", "--jobs=2"])])
def test_workers_have_their_own_directories_and_a_retry_excuses_nothing(
        world, runner, start, arguments):
    tests = start + """
        const state = () => process.env.XDG_STATE_HOME, own = require("path").basename(__filename);
        fs.writeFileSync(`${state()}/imported-${own}`, "");
        describe(own, () => {
          beforeAll(() => fs.writeFileSync(`${os.tmpdir()}/set-up-${own}`, ""));
          afterAll(() => fs.rmSync(`${os.tmpdir()}/set-up-${own}`));
          for (const turn of "12") it(turn, () => {
            fs.readFileSync(`${state()}/imported-${own}`);
            fs.readFileSync(`${process.env.TMPDIR}/set-up-${own}`);
            execSync("mkdir $TMPDIR/x $XDG_STATE_HOME/y");
          });
          let tries = 0;
          it("once", () => { if (!tries++) write(own); });
        });
    """
    result, charged = run(world, runner, {"a": tests, "b": tests}, policy="per_test = true",
                          arguments=arguments)
    assert [re.search(f"{name}\\W+once$", test) is not None
            for name, test in charged.items()] == [True, True], result
    assert failures(result) == 2, result


def test_tests_share_their_directories_unless_asked(world):
    result, charged = run(world, "mocha", {"a": """
        it("first", () => fs.writeFileSync(os.tmpdir() + "/x", ""));
        it("second", () => { fs.readFileSync(os.tmpdir() + "/x"); write("x"); });
    """})
    assert (charged, failures(result)) == ({"x": "test/a.test.js > second"}, 1)


def test_under_strict_a_known_write_fails_no_test_of_a_plain_run_or_of_each(world):
    world.policy("strict = true")
    world.write("it.test.js", HELPER + """
        for (const name of ["old", "new"]) it(name, () => {
          fs.mkdirSync(os.tmpdir() + "/x");
          fs.writeFileSync(name, "");
        });
    """)
    world.write("belljar.known", "old\told\n")
    result = world.run("--", "node", "--test")
    assert (result.returncode, failures(result)) == (123, 1), result
    _, report = world.report("each", "--", "node", "--test")
    assert [test["outcome"] for test in report["tests"]] == ["passed", "ledger-write"]
    assert not (world.project / "old").exists()


def test_the_command_that_an_unnamed_write_suggests_names_the_test(world):
    result, charged = run(world, "mocha", {"a": 'it("guilty", () => write("x"));'},
                          policy="runner_hooks = false")
    [advice] = re.findall(r"^ +(\S+ each .*)", result.stderr, re.MULTILINE)
    assert charged == {"x": ""} and "FAIL guilty" in world.bare("sh", "-c", advice).stdout


def test_files_in_threads_of_one_process_each_name_their_own_test(world):
    tests = """
        const own = require("path").basename(__filename);
        it("innocent", () => {});
        it("guilty", async () => {
          fs.writeFileSync(own[0], "");
          while (!fs.existsSync("a") || !fs.existsSync("b")) await sleep(5);
          write(own);
          await fs.promises.appendFile("state/pooled", "x").catch(() => {});
        });
    """
    result, charged = run(world, "vitest", {"a": tests, "b": tests},
                          arguments=["--pool=threads", "--minWorkers=2", "--maxWorkers=2"])
    assert charged == {"pooled": "", **{
        name: f"test/{name} > guilty" for name in ("a.test.js", "b.test.js")}}, result
    assert failures(result) == 2 and " each -- npm test" in result.stderr


@pytest.mark.parametrize("version, warns", [("16.20.2", True), ("18.0.0", False)])
def test_a_node_that_is_too_old_for_the_hooks_is_pointed_out(world, version, warns):
    world.write("pose.cjs",
                f"Object.defineProperty(process.versions, 'node', {{ value: '{version}' }});")
    world.write("test/a.test.js", HELPER + 'it("passes", () => {});')
    result = world.sh('NODE_OPTIONS="--require=./pose.cjs $NODE_OPTIONS" node --test')
    assert result.returncode == 0, result
    assert ("No test runner loaded belljar's hooks" in result.stderr) == warns
