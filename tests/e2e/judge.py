"""Looks at files and processes from outside the sandbox."""

import contextlib
import ctypes
import os
import stat
import subprocess
from pathlib import Path

from world import need, wait_for

ALL_HOSTS = ("namespaces", "docker", "ubuntu")
ROW = "a real row\n"
SCRATCH = ("/dev/shm", "/tmp", "/var/tmp")


def snapshot(top):
    """All that a write could change in a tree, but for the times of its directories."""
    found = {}
    for path in top.rglob("*"):
        status = path.lstat()
        facts = [status.st_mode, status.st_uid, status.st_gid, status.st_ino]
        if stat.S_ISREG(status.st_mode):
            facts += [path.read_bytes(), status.st_ctime_ns, status.st_mtime_ns]
        found[str(path.relative_to(top))] = facts
    return found


def make_ledger(world, path="state/alerts.jsonl"):
    """A ledger with one row, and a policy whose second line protects it."""
    world.policy(f'strict = {str(not world.loose).lower()}\npaths.protect = ["{path}"]\n')
    return world.write(path, ROW)


def ledger_writes(report):
    return [attempt["path"] for attempt in report["blocked"] if attempt["ledger"]]


def assert_caught(result, report, *paths):
    assert (result.returncode, report["outcome"]) == (123, "ledger-write"), result
    assert sorted(set(ledger_writes(report))) == sorted(map(str, paths))


def assert_passed(result):
    assert result.returncode == 0, result
    return result.stdout


def assert_refused(result, *words):
    assert (result.returncode, result.stdout) == (125, ""), result
    assert result.stderr.startswith("belljar:")
    for word in words:
        assert word in result.stderr


def follow_advice(world, result):
    """Adds to the policy the lines that a refusal gives."""
    lines = result.stderr.partition("allow this in belljar.toml:\n")[2].splitlines(keepends=True)
    with (world.project / "belljar.toml").open("a") as policy:
        policy.writelines(line for line in lines if line.startswith("    "))


def backend_alone_covers_ledgers(world):
    """Landlock blocks truncation only from its third version."""
    landlock_create_ruleset, ask_version = 444, 1
    return (world.backend == "namespaces"
            or ctypes.CDLL(None).syscall(landlock_create_ruleset, None, 0, ask_version) >= 3)


def environment(world, *flags, **options):
    listing = assert_passed(world.run(*flags, "--", "env", "-0", **options))
    return dict(entry.split("=", 1) for entry in listing.split("\0") if entry)


def processes(world):
    """The name of each live process that works in this world, or runs this module's programs."""
    def belongs(process):
        return (os.readlink(process / "cwd").startswith(f"{world.root}/")
                or os.readlink(process / "exe").startswith(f"{world.bin}/"))

    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if belongs(process) and not is_exiting(process.name):
                found[int(process.name)] = (process / "comm").read_text().strip()
    return found


def wait_until_empty(world):
    wait_for(lambda: not processes(world), "every process of the run to end")


def pid_of(world, program):
    wait_for(lambda: program in processes(world).values(), program)
    return next(pid for pid, name in processes(world).items() if name == program)


def status_fields(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def is_exiting(pid):
    """It runs no code any more, and the kernel is taking it apart."""
    exiting = 0x4
    return int(status_fields(pid)[6]) & exiting


def is_stopped(pid):
    return status_fields(pid)[0] == "T"


def start_paused(world, script, *flags, **options):
    """Starts a sandbox, and waits until it runs. communicate("\\n") lets it go on to `script`."""
    process = world.start(*flags, "--", "sh", "-c", f"echo ready; read go; {script}",
                          stdin=subprocess.PIPE, **options)
    assert process.stdout.readline() == "ready\n", process.stderr.read()
    return process


@contextlib.contextmanager
def mounted(path, *arguments):
    """A mount that only this process and those that it starts can see."""
    new_mount_namespace = 0x20000
    need(ctypes.CDLL(None).unshare(new_mount_namespace) == 0, "the right to mount")
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    subprocess.run(["mount", *arguments, path], check=True)
    try:
        yield Path(path)
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)


def tmpfs(path, options="mode=1777"):
    return mounted(path, "-t", "tmpfs", "-o", options, "tmpfs")


@contextlib.contextmanager
def own_scratch():
    """Empties the places where belljar makes private directories, of other tests' runs."""
    with contextlib.ExitStack() as mounts:
        for place in SCRATCH:
            mounts.enter_context(tmpfs(place))
        yield


def wait_until_swept(world):
    """Call it inside own_scratch()."""
    def swept():
        assert_passed(world.sh("true"))
        return not private_directories()

    wait_for(swept, "a later run to sweep the private directories")


def private_directories():
    return [found for place in SCRATCH for found in Path(place).glob("belljar-*/*")]
