"""How belljar's work grows with its input: each case at its size and at a tenth of it."""

from collections.abc import Callable

from launcher import PYTHON, TRUE
from measure import Bench, Command

THREADS = """
import os, sys, threading
count = int(sys.argv[1])
gate = threading.Barrier(count)
def work():
    gate.wait()
    for _ in range(20):
        os.close(os.open("out", os.O_WRONLY | os.O_CREAT))
threads = [threading.Thread(target=work) for _ in range(count)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
"""

DEEP = """
import os, sys
depth = int(sys.argv[1])
for _ in range(depth):
    os.mkdir("level")
    os.chdir("level")
for _ in range(depth):
    os.chdir("..")
    os.rmdir("level")
"""


def tenfold(bench: Bench, title: str, size: int, make: Callable[[int], Command],
            bare: Callable[[int], Command] | None = None) -> None:
    commands = {f"{count:,}": make(count) for count in (size // 10, size)}
    if bare:
        commands |= {f"{count:,}, bare": bare(count) for count in (size // 10, size)}
    bench.compare(title, commands, 3)


def growth(bench: Bench) -> None:
    def python(title: str, script: str) -> None:
        tenfold(bench, title, 2000, lambda n: bench.jar("--", PYTHON, "-Sc", script, str(n)),
                lambda n: [PYTHON, "-Sc", script, str(n)])

    def private(count: int) -> Command:
        paths = ", ".join(f'"missing/p{n}/"' for n in range(count))
        (bench.project / f"p{count}.toml").write_text(f"paths.private = [{paths}]\n")
        return bench.jar("--policy", f"p{count}.toml", "--", TRUE)

    def variables(count: int) -> Command:
        launcher = bench.jar("--pass", "V*", "--", TRUE)
        return [PYTHON, "-Sc", f"import os; os.execve({launcher[0]!r}, {launcher!r}, "
                               f"{{f'V{{n}}': 'x' for n in range({count})}})"]

    def listed(count: int) -> Command:
        line = "true " + "x" * (62 * 1024 - 6) + "\n"
        (bench.project / f"list{count}").write_text(line * count)
        return ["prlimit", f"--as={1 << 30}",
                *bench.jar("each", "--list", "--from", f"list{count}")]

    python("Threads that make 20 watched calls each", THREADS)
    python("Directories in one chain, made and removed", DEEP)
    tenfold(bench, "Missing private paths", 10_000, private)
    tenfold(bench, "Variables passed", 20_000, variables)
    tenfold(bench, "Lines of 62 KiB in a --from list, under a cap of 1 GB", 1000, listed)
