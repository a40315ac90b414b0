"""belljar removes only what it made, and waits for all that it starts."""

import os
import sys

import pytest

from judge import ROW, assert_passed, snapshot, start_paused
from world import PATIENCE


@pytest.mark.parametrize("rule", ["--private", "--write"])
def test_a_users_own_empty_files_stay(world, rule):
    paths = [world.mkdir(world.outside / "empty"), world.write(world.outside / "file", ""),
             world.write(world.outside / "full/file", ROW).parent]
    for path in paths:
        path.chmod(0o1755 if path.is_dir() else 0o1644)
    before = snapshot(world.root)
    assert_passed(world.sh("true", *(word for path in paths for word in (rule, path)),
                           rule, paths[0] / "inner/"))
    assert snapshot(world.root) == before


def test_a_rule_for_a_missing_path_makes_nothing_even_while_it_runs(world):
    process = start_paused(world, "true", "--write", "~/new/", "--private", "scratch/",
                           "--protect", "~/ledger/", "--hide", ".env")
    assert os.listdir(world.home) == os.listdir(world.project) == []
    process.communicate("\n", timeout=PATIENCE)
    assert os.listdir(world.home) == os.listdir(world.project) == []


@pytest.mark.parametrize("flags", [[], ["--protect", "ledger", "--write", "~/new/"]],
                         ids=["plain", "with-a-janitor"])
def test_it_leaves_no_zombie_and_the_commands_usage_is_its_own(world, flags):
    world.write("parent.py", """
        import ctypes, os, subprocess, sys
        ctypes.CDLL(None).prctl(36, 1)  # PR_SET_CHILD_SUBREAPER
        usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)[2]
        try:
            print("orphan", os.wait())
        except ChildProcessError:
            print(usage.ru_maxrss > 100_000)
    """)
    result = world.bare(sys.executable, "parent.py", *world.launcher(), *flags, "--",
                        sys.executable, "-c", "b'x' * 110_000_000")
    assert assert_passed(result) == "True\n"


@pytest.mark.hosts("namespaces")
@pytest.mark.users("user")
def test_a_failure_tells_that_other_owners_are_hidden(world):
    result, report = world.report("run", "--", "sh", "-c", "test $(stat -c %u /etc/passwd) = 0")
    assert result.returncode == 1
    assert any("nobody" in gap and "--backend landlock" in gap for gap in report["gaps"])
    assert_passed(world.sh("test $(stat -c %u /etc/passwd) = 0", "--backend", "landlock"))


@pytest.mark.users("user")
def test_sandboxes_side_by_side_have_pids_of_their_own(world):
    world.write("list", "".join(f"touch pid-$$ # {number}\n" for number in range(6)))
    assert_passed(world.run("each", "--write", ".", "--from", "list"))
    assert len(list(world.project.glob("pid-*"))) > 3


def test_a_long_tests_socket_fits_in_its_tmp_path(world):
    world.write("test_it.py", """
        import socket
        def test_with_a_name_of_thirty_chars(tmp_path):
            (tmp_path / "pgdata").mkdir()
            socket.socket(socket.AF_UNIX).bind(str(tmp_path / "pgdata/.s.PGSQL.5432"))
    """)
    assert "1 passed" in assert_passed(world.run("--", "python3", "-m", "pytest"))
