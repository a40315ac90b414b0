"""Each host gets the best backend that it allows, and is told what is missing."""

import pytest

from auditing import build
from judge import (ROW, assert_caught, assert_passed, assert_refused, backend_alone_covers_ledgers,
                   make_ledger, snapshot)
from world import SOURCE

pytestmark = pytest.mark.loose
plain_host = pytest.mark.hosts("namespaces")


def simulate(world, host):
    """Takes one more feature from the world's host."""
    words = [str(world.bin / "simulate_host"), host, *world.launcher()]
    world.launcher = lambda: words


@pytest.mark.hosts("namespaces", "docker", "ubuntu")
def test_the_backend_is_chosen_without_a_word(world):
    make_ledger(world)
    result, report = world.report("run", "--", "echo", "once")
    assert (assert_passed(result), result.stderr) == ("once\n", "")
    assert report["backend"] == world.backend
    if world.backend == "landlock":
        assert all(word in " ".join(report["gaps"]) for word in ["/tmp", "HOME"])
    else:
        assert report["gaps"] == []


@plain_host
@pytest.mark.parametrize("call", ["mount", "open_tree", "move_mount", "mount_setattr", "fsopen",
                                  "fsmount", "unshare", "clone3", "pivot_root", "pidfd_getfd"])
def test_whichever_step_is_refused_the_promises_hold(world, call):
    simulate(world, f"no-{call}")
    ledger = make_ledger(world)
    result, report = world.report("run", "--private", "not/yet/", "--", "sh", "-c",
                                  f"echo once; touch {ledger} ~/x {world.outside}/x made")
    assert_caught(result, report, ledger, world.outside / "x")
    assert result.stdout == "once\n"
    assert snapshot(world.home) == snapshot(world.outside) == {}
    assert sorted(path.name for path in world.project.iterdir()) == [
        "belljar.toml", "made", "state"]


@plain_host
def test_landlock_can_be_asked_for(world):
    ledger = make_ledger(world)
    result, report = world.report("run", "--backend", "landlock", "--", "touch", ledger)
    assert_caught(result, report, ledger)
    assert report["backend"] == "landlock"


@pytest.mark.hosts("docker", "ubuntu")
def test_namespaces_that_are_asked_for_are_not_swapped(world):
    assert_refused(world.sh("echo started", "--backend", "namespaces"), "namespaces")


@plain_host
def test_namespaces_need_no_landlock(world):
    simulate(world, "no-landlock")
    ledger = make_ledger(world)
    result, report = world.report("run", "--", "touch", ledger)
    assert_caught(result, report, ledger)
    assert report["backend"] == "namespaces"
    assert_refused(world.sh("echo started", "--backend", "landlock"), "Landlock")


@pytest.mark.hosts("nothing")
def test_with_nothing_to_enforce_with_it_refuses(world):
    result, report = world.report("run", "--", "echo", "started")
    assert_refused(result, "namespaces", "Landlock", "--best-effort")
    assert (report["outcome"], report["exit_code"]) == ("error", 125)


@pytest.mark.hosts("nothing")
def test_best_effort_gives_the_environment_and_says_so(world):
    result, report = world.report("run", "--best-effort", "--quiet", "--", "sh", "-c",
                                  "sleep 999 & echo ${LEAK-none}; ls -A $TMPDIR; exit 3",
                                  env={"LEAK": "1"})
    assert (result.returncode, result.stdout, report["backend"]) == (3, "none\n", "none")
    assert result.stderr.startswith("belljar:") and report["gaps"]


@pytest.mark.hosts("nothing")
def test_best_effort_says_that_a_listed_network_is_open(world):
    result = world.sh("true", "--best-effort", "--quiet", "--network", "listed")
    assert result.returncode == 0 and "listed network (--network) is not enforced" in result.stderr


def test_best_effort_takes_all_that_the_host_gives(world):
    ledger = make_ledger(world)
    result, report = world.report("run", "--best-effort", "--", "touch", ledger)
    assert_caught(result, report, ledger)
    assert report["backend"] == world.backend


@pytest.mark.parametrize("host", ["listener", "no-seccomp"])
class TestWithoutASupervisor:
    def test_a_run_is_refused_and_the_way_on_works(self, world, host):
        simulate(world, host)
        assert_refused(world.sh("echo ran"), "--best-effort")
        assert assert_passed(world.sh("echo ran", "--best-effort")) == "ran\n"

    def test_a_covered_ledger_is_safe_and_attempts_go_unreported(self, world, host):
        simulate(world, host)
        ledger = world.write(world.outside / "state/journal", ROW)
        result, report = world.report("run", "--best-effort", "--quiet", "--protect", ledger.parent,
                                      "--", "sh", "-c", f"exec 2>&-; echo x >> {ledger}; true")
        assert (result.returncode, report["blocked"], ledger.read_text()) == (0, [], ROW)
        assert "report" in result.stderr and any("report" in gap for gap in report["gaps"])
        assert ("not protected" in result.stderr) != backend_alone_covers_ledgers(world)

    def test_a_directory_in_the_project_needs_mounts(self, world, host):
        simulate(world, host)
        ledger = world.write("state/journal", ROW)
        result = world.sh("echo x >> state/journal; true", "--protect", "state/", "--no-watch")
        assert result.returncode == (0 if world.backend == "namespaces" else 125)
        assert ledger.read_text() == ROW

    def test_an_uncovered_ledger_is_a_refusal(self, world, host):
        simulate(world, host)
        assert_refused(world.sh("echo started", "--protect", "not-yet.jsonl", "--no-watch"),
                       "not-yet.jsonl")

    def test_watch_is_a_refusal(self, world, host):
        simulate(world, host)
        assert_refused(world.sh("echo started", "--watch"))


@pytest.mark.hosts("docker")
@pytest.mark.users("root")
def test_the_simulated_docker_host_has_dockers_capabilities(world):
    result = world.bare(*world.launcher()[:-1], "grep", "CapEff", "/proc/self/status")
    assert result.stdout.split() == ["CapEff:", "00000000a80425fb"]


@pytest.mark.parametrize("call", ["sendto", "process_vm_readv"])
def test_writes_work_and_ledgers_hold_where_a_call_is_refused(world, call):
    simulate(world, f"no-{call}")
    ledger = make_ledger(world)
    result, report = world.report("run", "--", "sh", "-c",
                                  f"echo > /dev/null && echo > made && echo wrote; touch {ledger}")
    assert_caught(result, report, ledger)
    assert result.stdout == "wrote\n"


WRITES = """
import os, sys
for path in "/dev/null", f"{os.environ['TMPDIR']}/{os.geteuid()}", sys.argv[1]:
    try:
        open(path, "a").write("x")
        print("wrote")
    except OSError:
        print("failed")
"""


@pytest.mark.users("root")
@pytest.mark.parametrize("before, command", [
    ("", ["su", "nobody", "-s", "/usr/bin/python3", "--"]),
    ("", ["setpriv", "--reuid=54321", "--regid=54321", "--clear-groups", "python3"]),
    ("import os; os.seteuid(65534); os.seteuid(0)", ["python3"]),
    ("import os; os.seteuid(65534)", ["python3"]),
    ("import os; os.setgid(65534); os.setuid(65534)", ["python3"]),
    ("import os; os.setuid(65534); os.fork() and os._exit(os.wait()[1])", ["python3"])],
    ids=["su", "setpriv", "there and back", "seteuid", "setuid", "setuid and fork"])
def test_a_child_that_changes_user_works_and_is_held(world, before, command):
    ledger = make_ledger(world)
    ledger.chmod(0o666)
    result, report = world.report("run", "--", *command, "-c", before + WRITES, ledger)
    assert_caught(result, report, ledger)
    assert (result.stdout.split(), ledger.read_text()) == (["wrote", "wrote", "failed"], ROW)


@pytest.mark.users("user")
def test_a_socket_fits_beneath_a_tests_own_directory(world):
    world.write("test_socket.py", """\
        import socket

        def test_with_a_name_of_30_letters(tmp_path):
            (tmp_path / "pgdata").mkdir()
            socket.socket(socket.AF_UNIX).bind(str(tmp_path / "pgdata/.s.PGSQL.5432"))
        """)
    assert "1 passed" in assert_passed(world.run("--", "python3", "-m", "pytest"))


@plain_host
@pytest.mark.users("user")
def test_owners_that_show_as_nobody_are_a_gap_with_advice_that_works(world):
    command = ["--", "sh", "-c", "[ $(stat -c %u /etc/passwd) = 0 ]"]
    result, report = world.report("run", *command)
    assert result.returncode == 1
    assert any("nobody" in gap and "--backend landlock" in gap for gap in report["gaps"])
    assert_passed(world.run("--backend", "landlock", *command))


@plain_host
@pytest.mark.users("root")
def test_a_proc_of_another_pid_namespace_misleads_nothing(world):
    """sandbox-runtime leaves root so."""
    launcher = ["unshare", "--pid", "--fork", *world.launcher()]
    world.launcher = lambda: launcher
    assert assert_passed(world.sh("echo > made && echo wrote", "--no-watch")) == "wrote\n"
    make_ledger(world)
    assert_refused(world.sh("echo started"), "another pid namespace")


def test_the_mounts_compile_without_what_glibc_2_34_lacks(tmp_path):
    macros = """OPEN_TREE_CLONE OPEN_TREE_CLOEXEC MOVE_MOUNT_F_EMPTY_PATH MOVE_MOUNT_T_EMPTY_PATH
        MOUNT_ATTR_RDONLY FSOPEN_CLOEXEC FSMOUNT_CLOEXEC""".split()
    others = "mount_attr mount_setattr open_tree move_mount fsopen fsconfig fsmount"
    header = tmp_path / "older.h"
    header.write_text("\n".join(["#include <sys/mount.h>", *(f"#undef {name}" for name in macros),
                                 f"#pragma GCC poison {others}\n"]))
    build("g++", "-std=c++20", "-fsyntax-only", "-include", header, "-I", SOURCE / "include",
          SOURCE / "src/sandbox/mounts.cpp")
