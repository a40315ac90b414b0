"""What the hooks for unittest and JavaScript cost for each test, and how directories grow."""

import os
import shutil
from pathlib import Path

from launcher import PYTHON
from measure import Bench, Command

TOOLS = Path(os.environ.get("BELLJAR_TOOLS", Path(__file__).resolve().parents[2] / "build-tools"))


def empty_tests(bench: Bench, runner: str, count: int) -> Command:
    if runner == "unittest":
        (bench.project / "empty.py").write_text(
            "import unittest\nclass It(unittest.TestCase): pass\n"
            f"for n in range({count}): setattr(It, f'test_{{n}}', lambda self: None)\n")
        return [PYTHON, "-m", "unittest", "empty"]
    start = "const { it } = require('node:test');" if runner == "node" else ""
    (bench.project / "empty.test.js").write_text(
        f"{start} for (let n = 0; n < {count}; n++) it(`test ${{n}}`, () => {{}});")
    options = {"node": ["--test", "--test-reporter=dot"], "mocha": ["--reporter=dot"],
               "jest": ["--config={}", "--reporters=summary", "--"], "vitest": ["run", "--globals"]}
    program = "node" if runner == "node" else str(TOOLS / "js/node_modules/.bin" / runner)
    return [program, *options[runner], "empty.test.js"]


def hooks(bench: Bench) -> None:
    """Against belljar without them, so that the sandbox's own cost is left out."""
    flags = {}
    for name, key in ("off", "runner_hooks = false"), ("on", "per_test = true"):
        policy = bench.project / f"hooks-{name}.toml"
        policy.write_text(f'[paths]\nprotect = ["state/"]\n[run]\n{key}\n')
        flags[f"hooks {name}"] = ["--policy", str(policy), "--"]
    for runner in "unittest", "node", "jest", "vitest", "mocha":
        for count in 4000, 40_000:
            command = empty_tests(bench, runner, count)
            medians = bench.compare(f"{runner} on {count} empty tests", {
                name: bench.jar(*words, *command) for name, words in flags.items()}, 3)
            added = (medians["hooks on"] - medians["hooks off"]) / count
            print(f"  {'for each test':<44}{added * 1000:>10.2f} ms")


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
