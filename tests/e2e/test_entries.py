"""A call that only makes or removes an entry is judged by where its directory is at that moment.

No mount covers these ledgers, so only the supervisor stands in the way.
"""

import subprocess

import pytest

from judge import ALL_HOSTS, ROW, assert_caught, assert_passed, snapshot
from world import PATIENCE

pytestmark = [pytest.mark.hosts(*ALL_HOSTS), pytest.mark.loose]

CALLS = {
    "unlink": ("os.unlink(prefix + 'old.db', dir_fd=fd)", "old.db"),
    "mkdir": ("os.mkdir(prefix + 'new.db', dir_fd=fd)", "new.db"),
    "create": ("os.open(prefix + 'new.db', os.O_CREAT | os.O_EXCL, dir_fd=fd)", "new.db"),
}
each_call = pytest.mark.parametrize("call, name", CALLS.values(), ids=CALLS)


def prepare(world, start, change, call):
    """Makes harmless calls in one directory, then the change, then the call."""
    world.policy('paths.protect = ["state/*.db"]')
    world.write("work/old.db", ROW)
    world.write("script.py", f"""
        import os
        fd, prefix = None, ""
        {start}
        for _ in range(3):
            os.mkdir(prefix + "scratch", dir_fd=fd)
            os.rmdir(prefix + "scratch", dir_fd=fd)
        {change}
        {call}
    """)
    return "python3", "script.py"


@each_call
@pytest.mark.parametrize("start, change", [
    ("os.chdir('work')", "os.chdir('../state')"),
    ("fd = os.open('work', 0)", "os.dup2(os.open('state', 0), fd)"),
    ("prefix = 'work/'", "os.rename('work', 'gone'); os.symlink('state', 'work')"),
    ("prefix = './work/'", "os.rename('work', 'gone'); os.symlink('state', 'work')"),
    ("prefix = 'work/'", "prefix = 'work/../state/'"),
], ids=["chdir", "dup2", "link", "link further on", "dots"])
def test_the_same_name_comes_to_mean_a_ledger(world, start, change, call, name):
    state = world.write("state/old.db", ROW).parent
    before = snapshot(state)
    result, report = world.report("run", "--", *prepare(world, start, change, call))
    assert snapshot(state) == before
    assert_caught(result, report, state / name)


@each_call
def test_the_owner_moves_an_open_directory_into_a_ledgers_place(world, call, name):
    command = prepare(world, "fd = os.open('work', 0)", "input('ready\\n')", call)
    process = world.start("--", *command, stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    state = (world.project / "work").rename(world.project / "state")
    before = snapshot(state)
    _, said = process.communicate("\n", timeout=PATIENCE)
    assert (process.returncode, snapshot(state)) == (123, before)
    assert f"state/{name}" in said


@each_call
def test_the_same_calls_work_beside_the_ledger(world, call, name):
    assert_passed(world.run("--", *prepare(world, "prefix = 'work/'", "pass", call)))
    assert (world.project / "work" / name).exists() == (name == "new.db")
