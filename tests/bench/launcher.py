"""What `belljar run` costs."""

import shutil
import subprocess

from measure import Bench, Command, adopting_orphans

PYTHON = "/usr/bin/python3"
TRUE = "/bin/true"


def both_backends(bench: Bench, command: Command, *flags: str) -> dict[str, Command]:
    """Wherever bubblewrap works, belljar chooses namespaces by itself."""
    return {"belljar, namespaces": bench.jar(*flags, "--", *command),
            "belljar, landlock": bench.jar(*flags, "--backend", "landlock", "--", *command)}


@adopting_orphans()
def startup(bench: Bench) -> None:
    bench.compare("Start-up of /bin/true with a policy", {
        "bubblewrap": [*bench.bubblewrap(), TRUE],
        "bubblewrap, with a new /dev as well": [*bench.bubblewrap(new_dev=True), TRUE],
        "bare": [TRUE],
        "env -i": ["env", "-i", TRUE],
        **both_backends(bench, [TRUE]),
    }, 1000)


def size(bench: Bench) -> None:
    """The search for nested policies has a fixed budget, which both large checkouts use up."""
    tops = {"nearly empty": bench.project.parent}
    for files in (5000, 50_000):
        large = tops[f"{files:,} files each"] = bench.project.parent / f"large{files}"
        shutil.copytree(bench.project, large / "project")
        for top in (large / "project", large / "home"):
            for number in range(files):
                directory = top / f"d{number // 100}"
                directory.mkdir(parents=True, exist_ok=True)
                (directory / f"f{number}").touch()
    bench.compare("Start-up and the size of the checkout and of HOME", {
        name: ["env", "-C", str(top / "project"), f"HOME={top}/home",
               *bench.jar("--", TRUE)] for name, top in tops.items()}, 500)
    for large in bench.project.parent.glob("large*"):
        shutil.rmtree(large)


def suites(bench: Bench) -> None:
    for title, modules, rounds in (
        ("CPython's tests of json, argparse, decimal and re", "json argparse decimal re", 9),
        ("CPython's tests of pathlib, tempfile, zipfile and tarfile",
         "pathlib tempfile zipfile tarfile", 5),
    ):
        command = [PYTHON, "-m", "test", *(f"test_{name}" for name in modules.split())]
        bench.compare(title, {"bare": command, **both_backends(bench, command)}, rounds)


def known(bench: Bench) -> None:
    commands = {}
    for count in (0, 10_000):
        project = bench.project.parent / f"known{count}"
        project.mkdir()
        (project / "belljar.toml").write_text("")
        (project / "belljar.known").write_text(
            "".join(f"tests/test_old.py::test_{n:05}\tstate/rows{n}\n" for n in range(count)))
        commands[f"{count:,} entries"] = ["env", "-C", str(project), *bench.jar("--", TRUE)]
    bench.compare("Start-up and the size of belljar.known", commands, 50)


def rules(bench: Bench) -> None:
    loop = ["sh", "-c", "i=0; while [ $i -lt 50000 ]; do : >> logs/out; i=$((i+1)); done"]
    (bench.project / "logs").mkdir()
    commands = {}
    for count in (10, 1000):
        ledgers = [f'"logs/l{n}.db", "logs/l{n}-*.jsonl"' for n in range(count // 2)]
        (bench.project / f"{count}.toml").write_text(
            f"paths.write = ['logs/']\npaths.protect = [{', '.join(ledgers)}]\n")
        commands[f"{count} rules"] = bench.jar("--policy", f"{count}.toml", "--", *loop)
    bench.compare("50,000 watched calls beside the ledgers, start-up included", commands, 7)


def memory(bench: Bench) -> None:
    writer = ("import os\nfor n in range(1_000_000):\n"
              "    try: os.open(f'state/{n}', os.O_WRONLY | os.O_CREAT)\n"
              "    except OSError: pass\n")
    print("\nPeak resident memory of belljar")
    for name, command in (("sleep 0.1", ["sleep", "0.1"]),
                          ("a million blocked writes, all different", [PYTHON, "-c", writer])):
        peak = bench.peak_megabytes(bench.jar("--report", "report.json", "--", *command))
        print(f"  {name:<44}{peak:>10.1f} MB", flush=True)
    subprocess.run(["grep", "-q", "ledger-write", "report.json"], check=True)
