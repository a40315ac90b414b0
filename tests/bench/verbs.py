"""What the verbs besides `run` cost."""

import json
import socket

from launcher import PYTHON, TRUE, both_backends
from measure import Bench
from settings import pytest_suite


def verbs(bench: Bench) -> None:
    for count, rounds in (5, 9), (1000, 3):
        suite = pytest_suite(bench, count)
        commands = {"bare": suite}
        for words in ["init"], ["run", "--update-known"], ["audit"], ["each", "--by", "file"]:
            commands |= {f"{' '.join(words)}: {backend}": command
                         for backend, command in both_backends(bench, suite, *words).items()}
        bare = bench.compare(f"Verbs on {count:,} pytest tests", commands, rounds)["bare"]
        for verb in ("why", "shake") if count == 5 else ():
            flags = verb, "--budget", "15s", "--report", "report.json"
            for backend, command in both_backends(bench, suite, *flags).items():
                took = bench.seconds(command, any_status=True)
                runs = json.loads((bench.project / "report.json").read_text())["runs"]
                title = f"{verb}: {backend}"
                print(f"  {title:<44}{runs:>10} runs{took / runs / bare:>6.2f}x each")
    (bench.project / "belljar.known").unlink(missing_ok=True)
    bench.compare("Verbs that run no test", {
        "run": bench.jar("--", TRUE), "explain": bench.jar("explain"),
        "doctor": bench.jar("doctor")}, 100)


def each(bench: Bench) -> None:
    for count in (1000, 10_000):
        (bench.project / f"{count}.txt").write_text(f"{TRUE}\n" * count)
    thousand, many = (bench.jar("each", "-j", "2", "--from", f"{n}.txt") for n in (1000, 10_000))
    bench.compare("1,000 trivial commands, two at a time", {
        "xargs -P with bubblewrap": ["xargs", "-a", "1000.txt", "-P2", "-n1", *bench.bubblewrap()],
        "belljar each": thousand}, 5)
    bench.compare("belljar each, by the number of commands", {"1,000": thousand, "10,000": many}, 3)
    print(f"  {'peak memory at 10,000':<44}{bench.peak_megabytes(many):>10.1f} MB")


def audit(bench: Bench) -> None:
    forks = ["bash", "-c", "for n in $(seq 1000); do x=$(/bin/echo $HOME); done"]
    bench.compare("audit of a bash loop that starts 1,000 programs",
                  {"bare": forks, **both_backends(bench, forks, "audit")}, 3)


BUSY_TESTS = """
import os, socket, sys
sender = socket.socket(type=socket.SOCK_DGRAM)
for n in range(int(sys.argv[1])):
    os.environ["PYTEST_CURRENT_TEST"] = f"test_{n} (call)"
    os.setxattr("/dev/null/belljar", "test", b"test_%d" % n)
    os.getenv("PATH"), open(os.environ["HOME"] + "/.apprc").close()
    if n % 10 == 0:
        sender.sendto(b"", ("127.0.0.1", int(sys.argv[2])))
"""


def audit_memory(bench: Bench) -> None:
    """The largest size fills the lists of reads, files and connections."""
    (bench.home / ".apprc").touch()
    print("\naudit of tests that read variables and a file, and send datagrams: peak memory")
    with socket.socket(type=socket.SOCK_DGRAM) as outsider:
        outsider.bind(("127.0.0.1", 0))
        for tests in (3000, 30_000, 300_000):
            command = bench.jar("audit", "--", PYTHON, "-c", BUSY_TESTS, str(tests),
                                str(outsider.getsockname()[1]))
            print(f"  {f'{tests:,} tests':<44}{bench.peak_megabytes(command):>10.1f} MB")
