"""Ordinary work under each setting that has lookups trapped, on both backends."""

import shutil
import subprocess

from files import make_archive
from launcher import PYTHON, both_backends
from measure import Bench, Command
from per_test import TOOLS

PYTEST_SUITE = """
import json, os, subprocess, pytest
@pytest.mark.parametrize("n", range({count}))
def test(n, tmp_path):
    rows = [{{"n": i, "mode": os.environ.get("MODE")}} for i in range(200)]
    (tmp_path / "rows").write_text(json.dumps(rows))
    assert json.loads((tmp_path / "rows").read_text()) == rows
    if n % 10 == 0:
        subprocess.check_call("test -n $HOME", shell=True, env=os.environ.copy())
"""

JEST_SUITE = """
const fs = require("fs"), os = require("os"), {{ execSync }} = require("child_process");
for (let n = 0; n < {count}; n++) test(`test ${{n}}`, () => {{
  const file = fs.mkdtempSync(os.tmpdir() + "/work-") + "/rows";
  const rows = Array.from({{ length: 200 }}, (_, i) => ({{ n: i }}));
  fs.writeFileSync(file, JSON.stringify(rows));
  expect(JSON.parse(fs.readFileSync(file, "utf8"))).toEqual(rows);
  fs.rmSync(require("path").dirname(file), {{ recursive: true }});
  if (n % 10 == 0) execSync("true");
}});
"""

GO_TEST = """package sample
import ("os"; "path/filepath"; "testing")
func TestWalk(t *testing.T) {
    filepath.Walk("../tree/", func(string, os.FileInfo, error) error { return nil })
}
"""


def pytest_suite(bench: Bench, count: int) -> Command:
    (bench.project / f"test_work{count}.py").write_text(PYTEST_SUITE.format(count=count))
    return [PYTHON, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"test_work{count}.py"]


def jest_suite(bench: Bench, count: int) -> Command:
    (bench.project / f"work{count}.test.js").write_text(JEST_SUITE.format(count=count))
    return [str(TOOLS / "js/node_modules/.bin/jest"), "--config={}", "--reporters=summary", "--",
            f"work{count}.test.js"]


def compare_settings(bench: Bench, title: str, command: Command, rounds: int) -> None:
    commands = {"bare": command}
    plain = "--no-policy", "--protect", "state/"
    for name, flags in {"default": plain, "hide": (*plain, "--hide", ".env"),
                        "private": (*plain, "--private", "var/"), "known": ()}.items():
        commands |= {f"{backend}, {name}": words
                     for backend, words in both_backends(bench, command, *flags).items()}
    bench.compare(title, commands, rounds)


def settings(bench: Bench) -> None:
    project = bench.project
    for name in "var", "go", "tree":
        (project / name).mkdir(exist_ok=True)
    (project / ".env").write_text("URL=made-up\n")
    (project / "belljar.known").write_text("tests/test_old.py::test_alert\tstate/alerts.jsonl\n")
    for count, rounds in (5, 21), (1000, 9):
        compare_settings(bench, f"pytest, {count:,} tests", pytest_suite(bench, count), rounds)
        compare_settings(bench, f"jest, {count:,} tests", jest_suite(bench, count), rounds)

    # A Go program has no library to mark its lookups, so each one is trapped.
    (project / "go/go.mod").write_text("module sample\ngo 1.19\n")
    (project / "go/a_test.go").write_text(GO_TEST)
    compare_settings(bench, "go test", ["env", "-C", "go", "go", "test", "-count=1", "."], 9)
    subprocess.run(["go", "test", "-c"], cwd=project / "go", env=bench.env, check=True)
    subprocess.run(["tar", "-C", "tree", "-xf", make_archive(bench, 20_000)], check=True)
    compare_settings(bench, "A Go test that only walks 20,000 files",
                     ["env", "-C", "go", "./sample.test"], 9)
    (project / "tree").rename(project / "linked")
    (project / "tree").symlink_to("linked")
    compare_settings(bench, "The same through a symbolic link",
                     ["env", "-C", "go", "./sample.test"], 9)
    (project / "tree").unlink()
    shutil.rmtree(project / "linked")
    (project / "belljar.known").unlink()
