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

# unittest starts far sooner than pytest, and runs its tests by the alphabet.
UNITTEST = ["--", "/usr/bin/python3", "-m", "unittest", "test_it"]
POLLUTED = """
import unittest
SEEN = set()
class It(unittest.TestCase):
    pass
for number in range({size}):
    def test(self, number=number):
        assert number != {victim} or {polluter} not in SEEN
        SEEN.add(number)
    setattr(It, f"test_{{number:04}}", test)
"""
INNOCENT = {"a coin flip": "read id < /proc/sys/kernel/random/uuid; exit $((0x${id%%-*} % 2))",
            "a sound command": 'echo row > "$HOME/rows" && read row < "$HOME/rows"'}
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
            report = diagnose(belljar, project, *verb, *UNITTEST)
            [culprit] = report["culprits"]
            found = [int(test[-4:]) for test in culprit["polluters"] + culprit["victims"]]
            assert found == [polluter, victim]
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
        growth(belljar, project)
        innocence(belljar, project)


if __name__ == "__main__":
    main()
