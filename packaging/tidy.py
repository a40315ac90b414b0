"""tidy.py BUILD FILE...: runs clang-tidy on the files, several at a time.

clang-tidy spends most of its time on the standard library's headers, again for each file. So files
are joined into batches, which pay for the headers once. A batch takes one file from each namespace,
so that their file-local names cannot meet. If a batch has findings, its files are checked again one
by one, and only that result counts.
"""

import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SETTINGS = Path(__file__).resolve().parents[1] / ".clang-tidy"
Flags = list[tuple[str, ...]]


def read_flags(build: Path) -> dict[Path, Flags]:
    """Each file's compiler options for include paths, macros, warnings and the dialect.

    That leaves out GCC's precompiled headers, which clang cannot read.
    """
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags[Path(entry["file"]).resolve()] = [
            (word, following) if word == "-isystem" else (word,)
            for word, following in itertools.pairwise(words)
            if word.startswith(("-I", "-isystem", "-iquote", "-D", "-U", "-W", "-f", "-std="))]
    return flags


def make_batches(files: list[Path], flags: dict[Path, Flags]) -> list[list[Path]]:
    alone = []
    groups: dict[bool, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for file in sorted(files, key=lambda each: -each.stat().st_size):
        text = file.read_text()
        namespaces = re.findall(r"^namespace (belljar\S*) {$", text, re.M)
        # A macro of its own would reach into the files that follow it.
        if len(namespaces) != 1 or re.search(r"^#define", text, re.M):
            alone.append([file])
        else:
            # GoogleTest's headers are as costly again, so the files that need them go together.
            groups["<gtest/" in text or "<gmock/" in text][namespaces[0]].append(file)
    batches = [[file for file in row if file]
               for group in groups.values() for row in itertools.zip_longest(*group.values())]
    return sorted(batches, key=len, reverse=True) + alone


def clang_tidy(*arguments: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["clang-tidy", "--quiet", f"--config-file={SETTINGS}", *map(str, arguments)],
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)


def passes_together(batch: list[Path], flags: dict[Path, Flags]) -> bool:
    options = dict.fromkeys(option for file in batch
                            for option in [*flags[file], ("-iquote", str(file.parent))])
    # The text is joined, not included, because some checks look only at the main file.
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
        joined.write("\n".join(file.read_text() for file in batch))
        joined.flush()
        return clang_tidy(joined.name, "--", *itertools.chain(*options)).returncode == 0


def main() -> int:
    build, *files = (Path(word).resolve() for word in sys.argv[1:])
    flags = read_flags(build)
    if unknown := [str(file) for file in files if file not in flags]:
        sys.exit(f"tidy.py: no target builds {', '.join(unknown)}")

    def check_alone(file: Path) -> subprocess.CompletedProcess[str]:
        return clang_tidy(file, "--", *itertools.chain(*flags[file]))

    def suspects(batch: list[Path]) -> list[Path]:
        return [] if len(batch) > 1 and passes_together(batch, flags) else batch

    failed = False
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        singles = itertools.chain.from_iterable(pool.map(suspects, make_batches(files, flags)))
        for result in pool.map(check_alone, singles):
            print(re.sub(r"(?m)^\d+ warnings? generated\.\n", "", result.stdout), end="")
            failed = failed or result.returncode != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
