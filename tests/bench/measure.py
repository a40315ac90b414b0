"""Times commands against each other, and prints what came of it."""

import contextlib
import ctypes
import os
import random
import resource
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

Command = list[str]


@contextlib.contextmanager
def adopting_orphans() -> Iterator[None]:
    """bubblewrap exits before its sandbox has gone, which would slow the next command down.
    Bench.seconds() waits for the orphans, with the clock stopped."""
    set_child_subreaper = 36
    ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0)
    yield
    ctypes.CDLL(None).prctl(set_child_subreaper, 0, 0, 0, 0)


@dataclass
class Bench:
    """Where the commands run, and with what."""

    belljar: str
    project: Path
    home: Path
    env: dict[str, str] = field(default_factory=dict)
    most_rounds: int = 1000

    def jar(self, *words: str) -> Command:
        return [self.belljar, *words]

    def bubblewrap(self, new_dev: bool = False) -> Command:
        """As near to belljar's namespaces as bubblewrap comes; it has no overlay and no watch."""
        private = [word for name in ("TMPDIR", "XDG_STATE_HOME", "XDG_RUNTIME_DIR")
                   for word in ("--dir", f"/tmp/{name}", "--setenv", name, f"/tmp/{name}")]
        project = str(self.project)
        dev = ("--dev /dev" if new_dev else "--dev-bind /dev /dev --tmpfs /dev/shm").split()
        return ["bwrap", "--ro-bind", "/", "/", *dev, "--proc", "/proc",
                "--tmpfs", "/tmp", "--tmpfs", "/var/tmp", "--tmpfs", str(self.home),
                "--bind", project, project,
                "--ro-bind", f"{project}/.git", f"{project}/.git",
                "--ro-bind", f"{project}/state", f"{project}/state",
                "--unshare-pid", "--die-with-parent", "--clearenv", *private,
                "--setenv", "PATH", self.env["PATH"], "--setenv", "HOME", str(self.home)]

    def start(self, command: Command) -> int:
        quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in range(3)]
        return os.posix_spawnp(command[0], command, self.env, file_actions=quiet)

    def seconds(self, command: Command, any_status: bool = False) -> float:
        began = time.perf_counter()
        _, status = os.waitpid(self.start(command), 0)
        took = time.perf_counter() - began
        with contextlib.suppress(ChildProcessError):
            while True:
                os.wait()
        if status != 0 and not any_status:
            raise SystemExit(f"{' '.join(command)}: ended with wait status {status}")
        return took

    def medians(self, commands: dict[str, Command], rounds: int) -> dict[str, float]:
        """Each round runs every command once, in a new order. A first round warms the caches."""
        order = random.Random(1)
        samples: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(rounds + 1):
            for name in order.sample(list(commands), len(commands)):
                samples[name].append(self.seconds(commands[name]))
        return {name: statistics.median(times[1:]) for name, times in samples.items()}

    def compare(self, title: str, commands: dict[str, Command], rounds: int) -> dict[str, float]:
        """Prints each command's median, and its ratio to the first one's."""
        rounds = min(rounds, self.most_rounds)
        medians = self.medians(commands, rounds)
        base = next(iter(medians.values()))
        print(f"\n{title} (median of {rounds})")
        for name, median in medians.items():
            print(f"  {name:<44}{median * 1000:>10.2f} ms{median / base:>8.2f}x", flush=True)
        return medians

    def added_cpu(self, base: Command, command: Command, rounds: int) -> float:
        """The median difference in CPU seconds, over pairs that take turns to go first."""
        def used(words: Command) -> float:
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            self.seconds(words)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

        return statistics.median(used(command) - used(base) if turn % 2 else
                                 -(used(base) - used(command)) for turn in range(rounds))

    def peak_megabytes(self, command: Command) -> float:
        """Of the process itself; getrusage would count its largest child too."""
        pid = self.start(command)
        peak = 0
        while os.waitpid(pid, os.WNOHANG)[0] == 0:
            for line in Path(f"/proc/{pid}/status").read_text().splitlines():
                if line.startswith("VmHWM:"):
                    peak = int(line.split()[1])
            time.sleep(0.002)
        return peak / 1024
