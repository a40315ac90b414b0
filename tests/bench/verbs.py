"""What the pytest plugin, `each` and `audit` cost."""

import socket

from launcher import PYTHON, TRUE
from measure import Bench, Command


def pytest_on(bench: Bench, name: str, source: str) -> Command:
    (bench.project / name).write_text(source)
    return [PYTHON, "-m", "pytest", "-q", "-p", "no:cacheprovider", name]


def plugin(bench: Bench) -> None:
    tests = 3000
    command = pytest_on(bench, "test_empty.py", (
        f"import pytest\n@pytest.mark.parametrize('n', range({tests}))\ndef test(n): pass\n"))
    medians = bench.compare(f"pytest on {tests} empty tests", {
        "bare": command, "belljar": bench.jar("--", *command)}, 7)
    added = (medians["belljar"] - medians["bare"]) / tests
    print(f"  {'for each test':<44}{added * 1000:>10.2f} ms")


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
    suite = pytest_on(bench, "test_work.py", (
        "import json, os, subprocess, pytest\n"
        "@pytest.mark.parametrize('n', range(500))\n"
        "def test(n, tmp_path):\n"
        "    rows = [{'n': i, 'mode': os.environ.get('MODE')} for i in range(200)]\n"
        "    (tmp_path / 'rows').write_text(json.dumps(rows))\n"
        "    assert json.loads((tmp_path / 'rows').read_text()) == rows\n"
        "    if n % 10 == 0:\n"
        "        subprocess.check_call('test -n $HOME', shell=True, env=os.environ.copy())\n"))
    forks = ["bash", "-c", "for n in $(seq 1000); do x=$(/bin/echo $HOME); done"]
    for title, command, rounds in (
            ("audit of 500 pytest tests that use files and children", suite, 9),
            ("audit of a bash loop that starts 1,000 programs", forks, 3)):
        audited = bench.jar("audit", "--", *command)
        bench.compare(title, {"bare": command, "belljar": bench.jar("--", *command),
                              "belljar audit": audited}, rounds)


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
