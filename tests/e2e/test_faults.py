"""Kills, full disks and other mishaps change no ledger and leave nothing behind."""

import contextlib
import json
import os
import random
import resource
import signal
import time
from pathlib import Path

import pytest

from judge import (ROW, SCRATCH, assert_passed, assert_refused, make_ledger, own_scratch, pid_of,
                   private_directories, processes, snapshot, start_paused, status_fields, tmpfs,
                   wait_until_empty, wait_until_swept)
from world import PATIENCE, wait_for

pytestmark = pytest.mark.loose
KILLS = int(os.environ.get("BELLJAR_TEST_KILLS", 40))
HAMMER = "while :; do echo x >> state/alerts.jsonl; true > absent; done 2> /dev/null"
RULES = ["--protect", "absent", "--private", "not/yet/", "--private", "draft.txt",
         "--write", "~/new/"]


@pytest.fixture
def own_tmp():
    with own_scratch():
        yield


def seconds_to_run(world):
    began = time.monotonic()
    assert_passed(world.sh("true", *RULES))
    return time.monotonic() - began


@pytest.mark.parametrize("command", [HAMMER, "true"], ids=["starting", "ending"])
@pytest.mark.parametrize("send, number", [
    (os.kill, signal.SIGKILL), (os.killpg, signal.SIGKILL), (os.killpg, signal.SIGTERM)],
    ids=["kill", "kill-group", "terminate-group"])
def test_killed_at_any_moment_it_leaves_nothing(world, own_tmp, command, send, number):
    make_ledger(world)
    before = snapshot(world.root)
    span = min(seconds_to_run(world) for _ in range(3))
    moments = random.Random(1)
    for _ in range(KILLS):
        process = world.start(*RULES, "--", "sh", "-c", command, start_new_session=True)
        time.sleep(moments.uniform(0, span))
        send(process.pid, number)
        process.communicate(timeout=PATIENCE)
    wait_until_empty(world)
    assert snapshot(world.root) == before
    wait_until_swept(world)


@pytest.mark.parametrize("victim", ["belljar", "keeper"])
def test_the_command_does_not_outlive_a_killed_process_of_belljars(world, victim):
    make_ledger(world)
    before = snapshot(world.root)
    process = world.start(*RULES, "--", "sh", "-c", f"setsid -f sleep 999; echo ready; {HAMMER}")
    assert process.stdout.readline() == "ready\n"
    keeper = parent_of(pid_of(world, "sh"))
    os.kill(process.pid if victim == "belljar" else keeper, signal.SIGKILL)
    assert process.wait(PATIENCE) != 0
    wait_until_empty(world)
    assert snapshot(world.root) == before


def parent_of(pid):
    return int(status_fields(pid)[1])


def test_with_all_of_belljars_processes_killed_the_next_run_tidies_up(world, own_tmp):
    make_ledger(world)
    before = snapshot(world.root)
    process = start_paused(world, HAMMER, *RULES)
    own = [pid for pid, name in processes(world).items() if name != "sh"]
    for number in signal.SIGSTOP, signal.SIGKILL:
        for pid in own:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
    process.communicate("\n", timeout=PATIENCE)
    wait_until_empty(world)
    wait_for(lambda: world.sh("true", *RULES).returncode == 0 and snapshot(world.root) == before,
             "a later run to pass, with nothing changed")
    wait_until_swept(world)


def test_a_sweep_spares_live_runs(world, own_tmp):
    process = start_paused(world, "touch $TMPDIR/x", "--backend", "landlock")
    assert len(private_directories()) == 1
    assert_passed(world.sh("true"))
    process.communicate("\n", timeout=PATIENCE)
    assert process.returncode == 0


def test_a_listed_path_that_someone_else_makes_meanwhile_is_kept(world):
    process = start_paused(world, "true", "--private", "var/", "--write", "~/out.txt")
    theirs = [world.write("var/theirs", ROW), world.write(world.home / "out.txt", ROW)]
    process.communicate("\n", timeout=PATIENCE)
    assert [path.read_text() for path in theirs] == [ROW, ROW]


LEFTOVERS = """set -e; cd $TMPDIR; ln -s {0} link; ln -s {0}/file file; mkdir -p locked/in
    touch locked/in/file; ln -s {0} locked/in/link; chmod 0 locked/in/file locked/in locked
    mkfifo fifo; mkdir -p $(printf 'deep/%.0s' $(seq 1500))
    rmdir $XDG_STATE_HOME; ln -s {0} $XDG_STATE_HOME; chmod 0 $TMPDIR"""


@pytest.mark.parametrize("killed", [False, True], ids=["ended", "killed"])
def test_clean_up_removes_any_leftovers_and_follows_no_link(world, own_tmp, killed):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    world.write(world.outside / "file", ROW, 0o400)
    before = snapshot(world.root)
    process = world.start("--", "sh", "-c", LEFTOVERS.format(world.outside) + "; echo made" +
                          "; sleep 999" * killed, preexec_fn=few_descriptors)
    assert process.stdout.readline() == "made\n", process.stderr.read()
    if killed:
        process.kill()
        wait_until_empty(world)
        wait_until_swept(world)
    assert process.wait(PATIENCE) == (-signal.SIGKILL if killed else 0)
    assert private_directories() == []
    assert snapshot(world.root) == before


def test_a_link_planted_for_its_directory_is_not_followed(world, own_tmp):
    world.write(world.outside / "0123abcd/file", ROW)
    before = snapshot(world.root)
    for place in SCRATCH:
        Path(place, f"belljar-{world.uid}").symlink_to(world.outside)
        result = world.sh("touch $TMPDIR/x; ls " + str(world.outside))
        assert (result.returncode, result.stdout) in [(0, "0123abcd\n"), (125, "")]
        assert snapshot(world.root) == before


def fill(disk):
    with contextlib.suppress(OSError):
        (disk / "filler").write_bytes(bytes(1 << 20))
    with contextlib.suppress(OSError):
        for number in range(100):
            (disk / str(number)).touch()


def test_full_temporary_disks_are_harmless_or_a_clear_refusal(world):
    ledger = make_ledger(world)
    with contextlib.ExitStack() as disks:
        for path in SCRATCH:
            assert world.sh(f"echo x >> {ledger}").returncode == 123
            fill(disks.enter_context(tmpfs(path, "size=64k,nr_inodes=20")))
        result = world.sh(f"echo x >> {ledger}")
    if world.backend == "landlock":
        assert_refused(result, "No space")
    else:
        assert result.returncode == 123
    assert ledger.read_text() == ROW


def test_a_report_that_does_not_fit_is_an_error_and_the_old_one_stays(world):
    with tmpfs(world.outside, "size=64k") as disk:
        old = world.write(disk / "report.json", "{}")
        (disk / "filler").write_bytes(bytes(60 << 10))
        result = world.sh("true", "--report", old)
        assert result.returncode == 125 and "No space" in result.stderr
        assert old.read_text() == "{}" and sorted(os.listdir(disk)) == ["filler", "report.json"]


def test_a_full_checkout_gets_nothing_half_made(world):
    with tmpfs(world.project, "size=64k,nr_inodes=20") as disk:
        fill(disk)
        (disk / "0").unlink()
        before = snapshot(disk)
        assert_passed(world.sh("true", "--write", f"{disk}/a/b/c/", cwd=world.outside))
        assert snapshot(disk) == before


@pytest.mark.users("user")
@pytest.mark.parametrize("path", ["absent/report.json", "locked/report.json", "locked"])
def test_an_unwritable_report_path_is_refused_before_the_run(world, path):
    world.mkdir("locked").chmod(0o555)
    assert_refused(world.sh("echo started", "--report", path), path)


def test_a_killed_run_leaves_the_old_report_whole(world):
    old = world.write("report.json", "{}")
    start_paused(world, "true", "--report", old).kill()
    wait_until_empty(world)
    assert (os.listdir(world.project), old.read_text()) == (["report.json"], "{}")


def test_a_deleted_working_directory_is_a_clear_refusal(world):
    result = world.bare("sh", "-c", 'rmdir "$PWD"; exec "$@"', "sh", *world.launcher(),
                        "--", "echo", "started", cwd=world.mkdir("gone"))
    assert_refused(result, "working directory")


def test_a_working_directory_deleted_during_the_run_is_harmless(world):
    ledger = make_ledger(world)
    report = world.root / "report.json"
    gone = world.mkdir("gone")
    process = start_paused(world, "touch x; echo x >> ../state/alerts.jsonl", "--report", report,
                           cwd=gone)
    gone.rmdir()
    process.communicate("\n", timeout=PATIENCE)
    assert process.returncode == json.loads(report.read_text())["exit_code"] == 123
    assert ledger.read_text() == ROW


def test_too_few_descriptors_never_weaken_it(world):
    ledger = make_ledger(world)
    before = snapshot(world.root)
    statuses = {world.bare("prlimit", f"--nofile={limit}", *world.launcher(), *RULES, "--", "sh",
                           "-c", f"touch {ledger} ~/x {world.outside}/x").returncode
                for limit in [*range(4, 20), 64]}
    wait_until_empty(world)
    assert snapshot(world.root) == before
    assert {123, 125} <= statuses <= {1, 123, 125}
