"""tidy.py BUILD FILE...: runs clang-tidy on the files, several at a time.

clang-tidy spends most of its time on the libraries' headers, again for each file. So files are
joined into a few batches, as the build joins them, and each finding is traced back to its file.
"""

import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SETTINGS = Path(__file__).resolve().parents[1] / ".clang-tidy"
# clang-tidy needs about 1 GB for a batch of this many files.
LARGEST_BATCH = 80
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


def make_batches(files: list[Path]) -> list[list[Path]]:
    product: list[Path] = []
    tests: list[Path] = []
    alone = []
    for file in sorted(files):
        text = file.read_text()
        # A macro of its own, or a name outside belljar's namespaces, would reach other files.
        if not re.search(r"^namespace belljar::", text, re.M) or re.search(
                r"^(#define|int main)", text, re.M):
            alone.append([file])
        else:
            (tests if re.search("<g(test|mock)/", text) else product).append(file)
    return [group[start:start + LARGEST_BATCH] for group in (product, tests)
            for start in range(0, len(group), LARGEST_BATCH)] + alone


def clang_tidy(file: Path, flags: Flags) -> tuple[bool, str]:
    result = subprocess.run(
        ["clang-tidy", "--quiet", f"--config-file={SETTINGS}", str(file), "--",
         *itertools.chain(*flags)],
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    return result.returncode == 0, re.sub(r"(?m)^\d+ warnings? generated\.\n", "", result.stdout)


def anchored(line: str, directory: Path) -> str:
    """An include of a header beside the file must find it from anywhere."""
    header = re.match(r'#include "(.*)"', line)
    beside = header and (directory / header[1]).exists()
    return line.replace('"', f'"{directory}/', 1) if beside else line


def check(batch: list[Path], flags: dict[Path, Flags]) -> tuple[bool, str]:
    """Whether the files pass, and what clang-tidy says of them."""
    if len(batch) == 1:
        return clang_tidy(batch[0], flags[batch[0]])
    options = dict.fromkeys(option for file in batch for option in flags[file])
    lines = {f"{file}:{number}": anchored(line, file.parent) for file in batch
             for number, line in enumerate(file.read_text().split("\n"), 1)}
    places = list(lines)
    # The text is joined, not included, because some checks look only at the main file.
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
        joined.write("\n".join(lines.values()))
        joined.flush()
        passed, said = clang_tidy(Path(joined.name), list(options))
    return passed, re.sub(re.escape(joined.name) + r":(\d+)",
                          lambda match: places[int(match[1]) - 1], said)


def main() -> int:
    build, *files = (Path(word).resolve() for word in sys.argv[1:])
    flags = read_flags(build)
    if unknown := [str(file) for file in files if file not in flags]:
        sys.exit(f"tidy.py: no target builds {', '.join(unknown)}")
    failed = False
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for passed, said in pool.map(lambda batch: check(batch, flags), make_batches(files)):
            print(said, end="")
            failed = failed or not passed
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
