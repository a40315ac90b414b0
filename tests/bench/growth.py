"""How belljar's work grows with its input: each case at its size and at a tenth of it."""

import subprocess
from collections.abc import Callable

from launcher import PYTHON, TRUE
from measure import Bench, Command

# In C, because Python's own lock would take more time than the calls.
THREADS = """
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
static pthread_barrier_t gate;
static void* work(void* none) {
    pthread_barrier_wait(&gate);
    for (int i = 0; i < 20; i++) close(open("out", O_WRONLY | O_CREAT, 0600));
    return none;
}
int main(int argc, char** argv) {
    int count = atoi(argv[1]);
    pthread_t threads[count];
    pthread_barrier_init(&gate, NULL, count);
    for (int i = 0; i < count; i++) if (pthread_create(&threads[i], NULL, work, NULL)) return 1;
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}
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
    def beside_bare(title: str, *command: str) -> None:
        tenfold(bench, title, 2000, lambda n: bench.jar("--write", ".", "--", *command, str(n)),
                lambda n: [*command, str(n)])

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

    def known(count: int) -> Command:
        """Half of the entries are globs. All are one test's, which writes a tenth of them."""
        project = bench.project.parent / f"known-growth{count}"
        (project / "state").mkdir(parents=True)
        (project / "belljar.toml").touch()
        (project / "belljar.known").write_text("".join(
            f"\tstate/rows{n}-{'*' if n % 2 else 'a'}.log\n" for n in range(count)))
        script = f"for n in $(seq 0 {count // 10 - 1}); do : >> state/rows$n-a.log; done"
        return ["env", "-C", str(project), *bench.jar("--quiet", "--", "sh", "-ec", script)]

    subprocess.run(["cc", "-pthread", "-xc", "-", "-o", "threads"], input=THREADS, text=True,
                   check=True)
    beside_bare("Threads that make 20 watched calls each", "./threads")
    beside_bare("Directories in one chain, made and removed", PYTHON, "-Sc", DEEP)
    tenfold(bench, "Missing private paths", 10_000, private)
    tenfold(bench, "Entries of belljar.known, globs among them", 40_000, known)
    tenfold(bench, "Variables passed", 20_000, variables)
    tenfold(bench, "Lines of 62 KiB in a --from list, under a cap of 1 GB", 1000, listed)
