#!/usr/bin/python3
"""Runs belljar beside bare, env -i and bubblewrap, interleaved, and prints ratios."""

import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import agents
import files
import growth
import launcher
import per_test
import settings
import starting
import verbs
from measure import Bench

SOURCE = Path(__file__).resolve().parents[2]
PARTS = {part.__name__: part for part in (
    launcher.startup, launcher.size, launcher.suites, launcher.rules,
    files.untar, files.shadow, files.git_fixtures, files.hidden, files.toolchains,
    launcher.known, launcher.memory, starting.programs, growth.growth,
    per_test.fixtures, per_test.hooks, per_test.naming, per_test.many_tests, settings.settings,
    verbs.verbs, verbs.each, verbs.audit, verbs.audit_memory, agents.agent_hook)}


def install(belljar: Path, top: Path) -> str:
    """A file that was just written is cached in large pages, and starts sooner than one that the
    kernel has read from the disk. So the copy is dropped from the cache."""
    path = str(shutil.copy(belljar, top))
    with open(path, "rb") as copy:
        os.fsync(copy.fileno())
        os.posix_fadvise(copy.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return path


def make_bench(top: Path, belljar: Path) -> Bench:
    project, home = top / "project", top / "home"
    (project / "state").mkdir(parents=True)
    home.mkdir()
    (project / "state" / "alerts.jsonl").write_text("{}\n")
    (project / "belljar.toml").write_text('[paths]\nprotect = ["state/"]\n')
    (project / "pyproject.toml").touch()
    subprocess.run(["git", "init", "-q", project], check=True)
    os.environ["PATH"] = "/usr/bin:/bin"
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}
    return Bench(install(belljar, top), project, home, env)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(PARTS)}")
    parser.add_argument("--belljar", type=Path, default=SOURCE / "build" / "belljar",
                        help="an optimised build (default: build/belljar)")
    parser.add_argument("--under", type=Path, default=SOURCE / "build",
                        help="where to make the project, outside /tmp (default: build/)")
    parser.add_argument("--rounds", type=int, default=Bench.most_rounds, help="at most this many")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory(prefix="bench-", dir=arguments.under.resolve()) as top:
        bench = make_bench(Path(top), arguments.belljar)
        bench.most_rounds = arguments.rounds
        os.chdir(bench.project)
        for name in arguments.parts or PARTS:
            PARTS[name](bench)


if __name__ == "__main__":
    main()
