#!/usr/bin/env python3
"""Counts the runs that `why` and `shake` need, and what they blame on innocent commands.

Usage: diagnosis.py BELLJAR. The figures in diagnosis.md come from it.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

PYTEST = ["--set", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", "--", "/usr/bin/python3", "-m", "pytest",
          "-q", "--tb=no", "--assert=plain", "-pno:cacheprovider"]
POLLUTED = """
import pytest
SEEN = set()
@pytest.mark.parametrize("n", range({size}))
def test(n):
    assert n != {victim} or {polluter} not in SEEN
    SEEN.add(n)
"""
INNOCENT = {"a coin flip": "exit $(($(od -An -N1 -tu1 /dev/urandom) % 2))",
            "a sound command": 'cd "$(mktemp -d)" && echo row > rows && grep -q row rows'}
# The others only make a trial slow.
QUICK = "hash,timezone,locale,date,listing,umask,terminal,defaults"


def diagnose(belljar: Path, project: Path, verb: str, *arguments: str) -> Any:
    report = project.parent / "report.json"
    subprocess.run([str(belljar), verb, "--quiet", "--report", str(report), *arguments],
                   cwd=project, env={"PATH": "/usr/bin:/bin", "HOME": str(project.parent / "home")},
                   stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=False)
    return json.loads(report.read_text())


def growth(belljar: Path, project: Path) -> None:
    for size in (200, 2000):
        polluter = size // 3
        for verb, victim in (["why"], size - 1), (["shake", "--only", "order"], 0):
            (project / "test_it.py").write_text(
                POLLUTED.format(size=size, victim=victim, polluter=polluter))
            report = diagnose(belljar, project, *verb, *PYTEST)
            found = [(culprit["polluters"], culprit["victims"]) for culprit in report["culprits"]]
            assert found == [([f"test_it.py::test[{polluter}]"], [f"test_it.py::test[{victim}]"])]
            print(f"{verb[0]}, one polluter among {size} tests: {report['runs']} runs", flush=True)
    (project / "test_it.py").unlink()


def innocence(belljar: Path, project: Path) -> None:
    for name, script in INNOCENT.items():
        for verb in ["why"], ["shake", "--only", QUICK]:
            words = [*verb, "--", "sh", "-c", script]
            verdicts = Counter(diagnose(belljar, project, *words)["verdict"] for _ in range(100))
            print(f"{verb[0]}, 100 times on {name}: {dict(verdicts)}", flush=True)


def main() -> None:
    belljar = Path(sys.argv[1]).resolve()
    # belljar treats /tmp and /var/tmp differently from the rest of the disk.
    with tempfile.TemporaryDirectory(dir=belljar.parent) as root:
        project = Path(root, "project")
        project.mkdir()
        Path(root, "home").mkdir()
        (project / "belljar.toml").touch()
        (project / "pytest.ini").touch()
        growth(belljar, project)
        innocence(belljar, project)


if __name__ == "__main__":
    main()
