"""shake's `order` and `parallel` on the runners that belljar can steer."""

import pytest

from diagnosis import diagnose
from runner_suites import link_node_modules

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user"), pytest.mark.loose]

# In the order in which they are written, "second" passes because "first" has run.
JAVASCRIPT = """
    let done = false;
    describe("a", () => it("first", () => { done = true; }));
    describe("b", () => it("second", () => { if (!done) throw new Error(); }));
"""
DEPENDENT = {
    "python3 -m unittest": {"test_it.py": """
        import unittest
        class It(unittest.TestCase):
            def test_first(self): It.done = True
            def test_second(self): It.done
    """},
    "node_modules/.bin/mocha": {"test/it.js": JAVASCRIPT},
    "node_modules/.bin/jest": {"it.test.js": JAVASCRIPT, "package.json": "{}"},
    "node_modules/.bin/vitest run --globals": {"it.test.js": JAVASCRIPT},
    "rspec it.rb": {"it.rb": """
        RSpec.describe("it") { it("first") { $done = true }; it("second") { raise unless $done } }
    """},
}


def install(world, files):
    link_node_modules(world)
    for path, text in files.items():
        world.write(path, text)


@pytest.mark.parametrize("command", list(DEPENDENT)[1:4])
def test_javascript_runs_in_reverse(world, command):
    install(world, DEPENDENT[command])
    result = world.run("run", "--condition", "order=reversed", "--", *command.split())
    assert result.returncode == 1 and "1 pass" in result.stdout + result.stderr, result


@pytest.mark.parametrize("command, detail", [
    ("python3 -m unittest", "test_it.It.test_second fails without the tests"),
    ("rspec it.rb", "the tests in shuffled order")])
def test_shake_finds_the_dependence(world, command, detail):
    install(world, DEPENDENT[command])
    _, report = diagnose(world, "shake", "--only", "order", "--runs", "20", "--", *command.split(),
                         expect="found")
    assert report["culprits"][0]["detail"].startswith(detail)


MEET = "touch {}; until [ -e {} ]; do sleep 0.01; done"


@pytest.mark.parametrize("command, files", [
    ("python3 -m unittest", {"test_it.py": f"""
        import os, unittest
        class It(unittest.TestCase):
            def test_a(self): os.system("{MEET.format("a", "b")}")
            def test_b(self): os.system("{MEET.format("b", "a")}")
    """}),
    ("node --test", {"it.test.js": "".join(
        f'require("node:test")("{a}", () => void require("child_process").execSync('
        f'"{MEET.format(a, b)}"));' for a, b in ("ab", "ba"))}),
    ("ctest", {"CTestTestfile.cmake": "".join(
        f'add_test({a} sh -c "{MEET.format(a, b)}")\n' for a, b in ("ab", "ba"))})])
def test_parallel_tests_really_overlap(world, command, files):
    install(world, files)
    result = world.run("run", "--timeout=1m", "--condition", "parallel=2", "--", *command.split())
    assert result.returncode == 0 and (world.project / "b").exists(), result


def test_a_runner_that_cannot_be_steered_is_listed_as_skipped(world):
    world.write("it.bats", '@test "a" { :; }\n')
    _, report = world.report("shake", "--only", "order,parallel", "--", "bats", "it.bats")
    assert [gap.split(":")[0] for gap in report["gaps"]
            if "skipped" in gap and "cannot have bats" in gap] == ["order", "parallel"]
