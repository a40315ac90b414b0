"""What the hooks for unittest and JavaScript cost for each test, and how directories grow."""

import os
import shutil
import subprocess
from pathlib import Path

from launcher import PYTHON
from measure import Bench, Command

TOOLS = Path(os.environ.get("BELLJAR_TOOLS", Path(__file__).resolve().parents[2] / "build-tools"))
RUNNERS = "pytest", "unittest", "node", "jest", "vitest", "mocha"
JUNIT_JARS = ("junit-jupiter-*[a-z].jar", "junit-platform-[cel]*[a-z].jar", "opentest4j.jar",
              "junit-platform-reporting.jar", "opentest4j-reporting-*[a-z].jar", "picocli.jar")


def empty_tests(bench: Bench, runner: str, count: int) -> Command:
    if runner == "pytest":
        (bench.project / "empty.py").write_text(
            f"import pytest\n@pytest.mark.parametrize('n', range({count}))\ndef test(n): pass\n")
        return [PYTHON, "-m", "pytest", "-q", "-p", "no:cacheprovider", "empty.py"]
    if runner == "unittest":
        (bench.project / "empty.py").write_text(
            "import unittest\nclass It(unittest.TestCase): pass\n"
            f"for n in range({count}): setattr(It, f'test_{{n}}', lambda self: None)\n")
        return [PYTHON, "-m", "unittest", "empty"]
    # In suites of 100, since the runners' own time grows with the square of a suite's size.
    start = "const { describe, it } = require('node:test');" if runner == "node" else ""
    (bench.project / "empty.test.js").write_text(
        f"{start} for (let s = 0; s < {count // 100}; s++) describe(`suite ${{s}}`, () => {{"
        " for (let n = 0; n < 100; n++) it(`test ${n}`, () => {}); });")
    options = {"node": ["--test", "--test-reporter=dot"], "mocha": ["--reporter=dot"],
               "jest": ["--config={}", "--reporters=summary", "--"], "vitest": ["run", "--globals"]}
    program = "node" if runner == "node" else str(TOOLS / "js/node_modules/.bin" / runner)
    return [program, *options[runner], "empty.test.js"]


def without_and_with(bench: Bench, runner: str, count: int) -> dict[str, Command]:
    """Both run in belljar, so that the sandbox's own cost is left out."""
    command = empty_tests(bench, runner, count)
    commands = {}
    for name, key in ("off", "runner_hooks = false"), ("on", "per_test = true"):
        policy = bench.project / f"hooks-{name}.toml"
        policy.write_text(f'[paths]\nprotect = ["state/"]\n[run]\n{key}\n')
        commands[f"hooks {name}"] = bench.jar("--policy", str(policy), "--", *command)
    return commands


def print_added(off: float, on: float, count: int) -> None:
    print(f"  {'for each test':<44}{(on - off) / count * 1000:>10.2f} ms", flush=True)


def hooks(bench: Bench) -> None:
    for runner in RUNNERS:
        off, on = bench.compare(f"{runner} on 4,000 empty tests",
                                without_and_with(bench, runner, 4000), 3).values()
        print_added(off, on, 4000)


def named_suite(bench: Bench, runner: str, count: int) -> Command:
    """Empty tests for the runners whose hooks only name them."""
    if runner == "rspec":
        (bench.project / "empty_spec.rb").write_text(
            f'RSpec.describe("it") {{ {count}.times {{ |n| it("test #{{n}}") {{}} }} }}')
        return ["rspec", "empty_spec.rb"]
    if runner == "playwright":
        modules = TOOLS / "playwright/node_modules"
        (bench.project / "empty.spec.js").write_text(
            f"const {{ test }} = require('{modules}/@playwright/test');"
            f"for (let n = 0; n < {count}; n++) test(`test ${{n}}`, () => {{}});")
        return [str(modules / ".bin/playwright"), "test", "--reporter=dot", "--output=results",
                "empty.spec.js"]
    # The JUnit Platform's own launcher, with the class path that Surefire would be given.
    (bench.project / "EmptyTest.java").write_text(
        f"class EmptyTest {{ @org.junit.jupiter.api.RepeatedTest({count}) void it() {{}} }}")
    jars = ":".join(str(path) for name in JUNIT_JARS for path in Path("/usr/share/java").glob(name))
    subprocess.run(["javac", "-nowarn", "-cp", jars, "EmptyTest.java"], cwd=bench.project,
                   check=True, stderr=subprocess.DEVNULL)
    return ["sh", "-c", f'java -cp "{jars}:.:${{MAVEN_OPTS#*=}}" org.junit.platform.console.'
            "ConsoleLauncher --details=summary -c EmptyTest", "mvn"]


def naming(bench: Bench) -> None:
    """go test, cargo test, nextest and bats have no hook, and cost nothing until a test writes."""
    for runner, count in ("rspec", 4000), ("playwright", 1000), ("junit", 4000):
        command = named_suite(bench, runner, count)
        off = bench.jar("--write", ".", "--runner", "none", "--", *command)
        added = bench.added_cpu(off, bench.jar("--write", ".", "--", *command), 11)
        print(f"\nCPU time that the hook adds to {runner}, on {count:,} empty tests")
        print_added(0, added, count)


def many_tests(bench: Bench) -> None:
    """Once each, and with no warm-up: these runs are long."""
    for runner in RUNNERS:
        off, on = map(bench.seconds, without_and_with(bench, runner, 40_000).values())
        print(f"\n{runner} on 40,000 empty tests: {off:.1f} s with hooks off, {on:.1f} s with them")
        print_added(off, on, 40_000)


def fixtures(bench: Bench) -> None:
    for modules in 20, 200:
        folder = bench.project / "modules"
        folder.mkdir()
        (folder / "conftest.py").write_text(
            "import tempfile, pytest\n@pytest.fixture(scope='module', autouse=True)\n"
            "def work(): tempfile.mkdtemp(prefix='work-')\n")
        for number in range(modules):
            (folder / f"test_{number}.py").write_text(
                "import pytest\n@pytest.mark.parametrize('n', range(10))\ndef test(n): pass\n")
        command = [PYTHON, "-m", "pytest", "-q", "-p", "no:cacheprovider", str(folder)]
        bench.compare(f"{modules} modules of 10 tests, whose fixture calls mkdtemp", {
            "without the plugin": bench.jar("--runner", "none", "--", *command),
            "with it": bench.jar("--", *command)}, 3)
        shutil.rmtree(folder)
