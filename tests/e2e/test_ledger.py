"""Ledgers of every kind stay as their owner left them, and each attempt on one is reported."""

import contextlib
import os
import socket
import sqlite3

import pytest

from judge import (ALL_HOSTS, ROW, assert_caught, assert_passed, assert_refused,
                   backend_alone_covers_ledgers, ledger_writes, make_ledger, snapshot, start_paused)
from world import PATIENCE

pytestmark = [pytest.mark.hosts(*ALL_HOSTS), pytest.mark.loose]


def run(world, script, *flags, **options):
    return world.report("run", *flags, "--", "sh", "-c", script, **options)


def finish(process):
    process.communicate("\n", timeout=PATIENCE)
    return process.returncode


def test_a_swallowed_write_is_blocked_and_reported(world):
    ledger = make_ledger(world)
    world.write("monitor.py", """
        for _ in range(3):
            try:
                open("state/alerts.jsonl", "a").write("fake")
            except OSError:
                pass
    """)
    result, report = world.report("run", "--", "python3", "monitor.py")
    assert ledger.read_text() == ROW
    assert_caught(result, report, ledger)
    assert (report["exit_code"], report["command_status"]) == (123, 0)
    assert report["backend"] == world.backend
    assert report["blocked"][0].items() >= {"operation": "append", "program": "python3",
                                            "test": None, "count": 3}.items()
    assert ("append state/alerts.jsonl  (python3 monitor.py; protected by belljar.toml:2"
            in result.stderr)


@pytest.mark.parametrize("ending, status", [("exit 7", 7), ("kill -9 $$", 137)])
def test_a_write_outranks_the_commands_own_failure(world, ending, status):
    ledger = make_ledger(world)
    result, report = run(world, f"echo x >> {ledger}; {ending}", "--quiet")
    assert_caught(result, report, ledger)
    assert report["command_status"] == status and "alerts.jsonl" in result.stderr


def test_warn_blocks_and_reports_but_does_not_fail(world):
    ledger = world.write("ledger", ROW)
    world.policy('paths.protect = ["ledger"]\nrun.on_ledger_write = "warn"\n')
    result, report = run(world, "echo x >> ledger; true")
    assert (result.returncode, report["outcome"], ledger.read_text()) == (0, "passed", ROW)
    assert ledger_writes(report) == [str(ledger)] and "belljar.toml:2" in result.stderr


def test_reading_it_and_working_beside_it_are_free(world):
    make_ledger(world)
    result = world.sh("""set -e; mkdir -p state/sub; cp state/alerts.jsonl state/copy
        echo more >> state/copy; mv state/copy state/alerts.jsonl.bak; rmdir state/sub
        rm -f state/absent; cat state/alerts.jsonl.bak""")
    assert (assert_passed(result), result.stderr) == (ROW + "more\n", "")
    assert (world.project / "state/alerts.jsonl.bak").exists()


@pytest.mark.parametrize("rule, script, path", [
    ("ledger", "touch ledger", "ledger"),
    ("state/", "mkdir -p state/a", "state"),
    ("a/b/ledger", "mkdir -p a/b; touch a/b/ledger", "a/b/ledger")])
def test_a_missing_ledger_is_not_created(world, rule, script, path):
    process = start_paused(world, "true", "--protect", rule)
    assert snapshot(world.project) == {}
    assert finish(process) == 0
    assert_caught(*run(world, script, "--protect", rule), world.project / path)
    assert not (world.project / path).exists()


@pytest.mark.parametrize("script", ["mv draft a", "ln -s draft a", "ln -s draft b; mv b a"])
def test_a_missing_ledger_cannot_arrive_with_its_parent(world, script):
    draft = world.write("draft/ledger", "fake")
    assert world.sh(script, "--protect", "a/ledger").returncode == 123
    assert draft.read_text() == "fake" and not (world.project / "a/ledger").exists()


@pytest.mark.parametrize("rule", ["state/alerts.jsonl", "state/", "state/*.jsonl"])
def test_the_owner_appends_and_rotates_unhindered(world, rule):
    ledger = world.write("state/alerts.jsonl", ROW)
    process = start_paused(world, f"cat {ledger} > seen; echo x >> {ledger}", "--protect", rule)
    with ledger.open("a") as file:
        file.write(ROW)
    rotated = ledger.rename(ledger.with_suffix(".1"))
    world.write("state/next", "newer\n").rename(ledger)
    assert finish(process) == 123
    assert (ledger.read_text(), rotated.read_text()) == ("newer\n", ROW * 2)
    assert (world.project / "seen").read_text() == "newer\n"


def test_no_write_slips_in_while_the_owner_rotates(world):
    ledger = world.write("state/rows", "")
    world.mkdir("work")
    process = world.start("--protect", ledger, "--", "sh", "-c", """exec 2> /dev/null
        for n in $(seq 1000); do echo x >> work/../state/rows; done""")
    rotated = world.outside / "rotated"
    while process.poll() is None:
        ledger.rename(rotated)
        os.close(os.open(ledger, os.O_CREAT))
        ledger.chmod(0o666)
        assert rotated.read_text() == ""
    assert (process.returncode, ledger.read_text()) == (123, "")


def test_a_directory_that_its_owner_replaces_stays_protected(world):
    ledger = world.write("state/alerts.jsonl", ROW)
    process = start_paused(world, f"echo x >> {ledger}", "--protect", "state/")
    ledger.parent.rename(world.project / "old")
    world.write(ledger, "newer\n")
    assert (finish(process), ledger.read_text()) == (123, "newer\n")


@pytest.mark.parametrize("rule", ["a/b/ledger", "a/b/", "a/*/led*"])
@pytest.mark.parametrize("script", ["mv a/b a/c", "mv a z", "rm -rf a"])
def test_its_parents_cannot_be_moved_or_removed(world, rule, script):
    ledger = world.write("a/b/ledger", ROW)
    assert world.sh(script, "--protect", rule).returncode == 123
    assert ledger.read_text() == ROW


@pytest.mark.parametrize("rule", ["state/alerts.jsonl", "state/", "state/*.jsonl"])
def test_a_hard_link_made_earlier_is_no_way_in(world, rule):
    ledger = world.write("state/alerts.jsonl", ROW)
    os.link(ledger, world.project / "alias")
    os.link(world.write("plain", ""), world.project / "twin")
    assert world.sh("echo x >> alias", "--protect", rule).returncode == 123
    assert ledger.read_text() == ROW
    assert_passed(world.sh("echo x >> twin", "--protect", rule))


def test_a_ledger_named_by_a_link_is_protected_under_both_names(world):
    real = world.write("data/real", ROW)
    link = world.project / "current"
    link.symlink_to("data/real")
    for script in ["echo x >> current", "echo x >> data/real", "rm current", "ln -sf x current"]:
        assert world.sh(script, "--protect", "current").returncode == 123, script
    assert link.read_text() == real.read_text() == ROW


def test_a_link_that_its_owner_repoints_stays_protected(world):
    link = world.project / "current"
    link.symlink_to(world.write("monday", ROW))
    process = start_paused(world, "echo x >> current", "--protect", "current")
    link.unlink()
    link.symlink_to(world.write("tuesday", ROW))
    assert (finish(process), link.read_text()) == (123, ROW)


def test_a_glob_covers_present_and_future_files_and_no_others(world):
    old = world.write("logs/a.jsonl", ROW)
    result, report = run(world, """echo x >> logs/a.jsonl; echo x > logs/b.jsonl
        mkdir -p logs/sub deep/1/2; touch logs/a.txt logs/sub/c.jsonl deep/1/2/d.db deep/1/e""",
                         "--protect", "logs/*.jsonl", "--protect", "deep/**/*.db")
    assert_caught(result, report, old, old.with_stem("b"), world.project / "deep/1/2/d.db")
    assert old.read_text() == ROW
    assert {name for name in snapshot(world.project) if (world.project / name).is_file()} == {
        "logs/a.jsonl", "logs/a.txt", "logs/sub/c.jsonl", "deep/1/e"}


def test_a_databases_side_files_are_part_of_it(world):
    database = world.write("ledger.db", "")
    sides = [f"{database}-{side}" for side in ["wal", "shm", "journal"]]
    assert_caught(*run(world, f"touch {' '.join(sides)} ledger.db-copy", "--protect", database),
                  *sides)
    assert sorted(snapshot(world.project)) == ["ledger.db", "ledger.db-copy"]


def test_a_live_database_keeps_its_rows(world):
    with contextlib.closing(sqlite3.connect(world.project / "l.db", isolation_level=None)) as owner:
        owner.executescript("pragma journal_mode=wal; create table t(x); insert into t values (1)")
        world.own(world.project)
        result = world.run("--protect", "l.db", "--", "python3", "-c", """if True:
            import sqlite3
            sqlite3.connect("l.db", isolation_level=None).execute("insert into t values (99)")""")
        owner.execute("insert into t values (2)")
        assert owner.execute("select x from t").fetchall() == [(1,), (2,)]
    assert result.returncode == 123 and "read_only" in result.stderr


def test_a_read_only_database_can_be_queried(world):
    with contextlib.closing(sqlite3.connect(world.project / "l.db")) as owner:
        owner.executescript("create table t(x); insert into t values (1)")
    world.own(world.project)
    assert assert_passed(world.run("--read-only", "l.db", "--", "python3", "-c", """if True:
        import sqlite3
        print(*sqlite3.connect("l.db").execute("select x from t").fetchone())""")) == "1\n"


@pytest.mark.parametrize("kind, call", [
    (socket.SOCK_STREAM, ["connect", "socket:stream", "address:run/daemon", 110]),
    (socket.SOCK_DGRAM, ["connect", "socket:datagram", "address:run/daemon", 110]),
    (socket.SOCK_DGRAM, ["sendto", "socket:datagram", "x", 1, 0, "address:run/daemon", 110]),
    (socket.SOCK_DGRAM, ["sendmsg", "socket:datagram", "message:run/daemon", 0]),
    (socket.SOCK_DGRAM, ["sendmmsg", "socket:datagram", "message:run/daemon", 1, 0]),
], ids=["stream", "datagram", "sendto", "sendmsg", "sendmmsg"])
def test_a_daemons_socket_hears_nothing(world, kind, call):
    path = world.mkdir("run") / "daemon"
    with socket.socket(socket.AF_UNIX, kind | socket.SOCK_NONBLOCK) as daemon:
        daemon.bind(str(path))
        world.own(path)
        if kind == socket.SOCK_STREAM:
            daemon.listen()
        # A message is examined only if a rule names a socket.
        for rule in ["run/daemon"] if "msg" in call[0] else ["run/daemon", "run/"]:
            result, report = world.report("run", "--protect", rule, "--", "raw_call", *call)
            assert_caught(result, report, path)
            assert result.stdout == "EACCES\n"
        with pytest.raises(BlockingIOError):
            daemon.accept() if kind == socket.SOCK_STREAM else daemon.recv(1)
        assert assert_passed(world.run("--protect", "other", "--", "raw_call", *call)) == "ok\n"


@pytest.mark.parametrize("rule", ["run/fifo", "run/"])
def test_a_daemons_fifo_hears_nothing(world, rule):
    path = world.mkdir("run") / "fifo"
    os.mkfifo(path)
    world.own(path)
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as daemon:
        assert_caught(*run(world, "echo x > run/fifo", "--protect", rule), path)
        assert daemon.read() == b""


def test_an_inherited_descriptor_is_no_way_in(world):
    ledger = make_ledger(world)
    with ledger.open("a") as file:
        fd = file.fileno()
        command = ["--", "bash", "-c", f"echo x >&{fd}"]
        assert world.run(*command, pass_fds=[fd]).returncode == 1
        assert_refused(world.run("--keep-fd", fd, *command, pass_fds=[fd]), "alerts.jsonl")
        redirected = world.sh("echo x", stdout=file)
        assert redirected.returncode == 125 and "alerts.jsonl" in redirected.stderr
        assert world.sh("echo x >&2", stderr=file).returncode == 125
    assert ledger.read_text() == ROW


def test_it_can_be_standard_input_but_not_reopened_from_there(world):
    ledger = make_ledger(world)
    with ledger.open() as file:
        result, report = run(world, "cat; echo x >> /dev/stdin", stdin=file)
    assert_caught(result, report, ledger)
    assert result.stdout == ledger.read_text() == ROW


def test_the_report_cannot_be_written_over_it(world):
    ledger = make_ledger(world)
    assert_refused(world.sh("echo started", "--report", ledger), "alerts.jsonl")
    assert ledger.read_text() == ROW


@pytest.mark.parametrize("flags", [
    ["--write", "absent/"], ["--write", "state/alerts.jsonl"], ["--write", "state/"],
    ["--private", "state/"], ["--read-only", "state/"], ["--write", "/"]], ids=" ".join)
def test_protect_wins_over_every_other_rule(world, flags):
    ledger = make_ledger(world)
    assert_caught(*run(world, f"echo x >> {ledger}", *flags), ledger)
    assert ledger.read_text() == ROW


def test_protect_wins_over_a_more_specific_rule(world):
    ledger = world.write("state/sub/file", ROW)
    assert_caught(*run(world, f"echo x >> {ledger}", "--protect", "state/", "--write", "state/sub"),
                  ledger)
    assert ledger.read_text() == ROW


def test_the_users_own_list_cannot_be_relaxed(world):
    ledger = world.write(world.home / "notes/journal", ROW)
    world.write(world.home / ".config/belljar/policy.toml", '[paths]\nprotect = ["~/notes/"]\n')
    for flags in [[], ["--no-policy"], ["--write", "~/notes"]]:
        assert_caught(*run(world, f"echo x >> {ledger}", *flags), ledger)
    assert ledger.read_text() == ROW


def test_a_rule_follows_its_variable_and_is_a_gap_without_it(world):
    ledger = world.write(world.outside / "journal", ROW)
    world.policy('[paths]\nprotect = ["${APP_STATE}/"]\n')
    assert_caught(*run(world, f"echo x >> {ledger}", env={"APP_STATE": str(world.outside)}), ledger)
    for caller in [{}, {"APP_STATE": ""}]:
        result, report = run(world, "touch made", env=caller)
        assert_passed(result)
        assert any("APP_STATE" in gap for gap in report["gaps"])


def test_rules_start_at_the_policy_and_flags_at_the_working_directory(world):
    ledger = make_ledger(world)
    assert_caught(*run(world, "touch alerts.jsonl near", "--protect", "near", cwd=ledger.parent),
                  ledger, ledger.with_name("near"))


def test_an_orphan_with_no_environment_is_still_watched(world):
    ledger = make_ledger(world)
    assert_caught(*run(world, f"(setsid env -i sh -c 'echo x >> {ledger}' &) | cat"), ledger)


def test_a_path_too_long_to_name_is_still_blocked(world):
    world.mkdir("state")
    descend = """if True:
        import os, sys
        os.chdir("state")
        for _ in range(25):
            os.makedirs("d" * 200, exist_ok=True)
            os.chdir("d" * 200)
        open("file", "x")"""
    assert_passed(world.bare("python3", "-c", descend + "; os.remove('file')"))
    assert world.run("--protect", "state/", "--", "python3", "-c", descend).returncode != 0
    assert world.bare("find", "state", "-type", "f").stdout == ""
    assert_passed(world.run("--protect", "other", "--", "python3", "-c", descend))
    assert_passed(world.bare("rm", "-r", "state"))


def test_no_watch_leaves_a_covered_ledger_safe_but_unreported(world):
    ledger = world.write(world.outside / "state/journal", ROW)
    result, report = run(world, f"echo x >> {ledger}; true", "--no-watch", "--protect",
                         ledger.parent)
    if not backend_alone_covers_ledgers(world):
        return assert_refused(result, "state")
    assert (result.returncode, report["blocked"], ledger.read_text()) == (0, [], ROW)
    assert report["gaps"] != run(world, "true", "--protect", ledger.parent)[1]["gaps"]


@pytest.mark.parametrize("rule", ["missing", "*.jsonl"])
def test_no_watch_is_refused_if_a_ledger_needs_the_supervisor(world, rule):
    assert_refused(world.sh("echo started", "--no-watch", "--protect", rule), rule)


def test_with_no_watch_no_call_is_intercepted(world):
    count = ["grep", "Seccomp_filters", "/proc/self/status"]
    outside = world.bare(*world.launcher()[:-1], *count).stdout
    assert assert_passed(world.run("--no-watch", "--", *count)) == outside
    assert assert_passed(world.run("--", *count)) != outside
