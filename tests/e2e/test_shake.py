"""`belljar shake` and `belljar run --condition`.

Each suite here fails for certain under its condition and for no other reason, however busy the
machine is.
"""

import os
import re
import socket
from pathlib import Path

import pytest

from diagnosis import (COIN, PYTEST, diagnose, find, is_cured, load_coin, replay, run_replay, sh,
                       shake, skipped, track)
from world import need, wait_for

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user")]


def gtest(suite):
    return "--", "shake_gtest", f"--gtest_filter={suite}.*"


def test_order_names_the_polluter_and_its_victim(world):
    suite = world.write("test_cache.py", """
        import pytest
        CACHE = {}
        def test_starts_empty(): assert not CACHE
        @pytest.mark.parametrize("n", range(3))
        def test_bystander(n): assert n < 3
        @pytest.mark.parametrize("key", ["a, b"])
        def test_fills(key): CACHE[key] = 1
        """)
    culprit = find(world, "order", *PYTEST)
    detail = culprit["detail"]
    assert detail.startswith(
        "test_cache.py::test_starts_empty fails after test_cache.py::test_fills[a, b];")
    assert "(state)" in detail
    suite.write_text(suite.read_text().replace("CACHE[key] = 1", "CACHE[key] = 1; CACHE.clear()"))
    assert is_cured(world, culprit)


@pytest.mark.hosts("namespaces", "docker")
def test_order_shuffles_googletest(world):
    culprit = find(world, "order", "--runs", "40", *gtest("Order"))
    assert culprit["detail"].startswith("Order.Victim fails after Order.Polluter;")


def test_parallel_names_the_tests_that_share_a_file(world):
    suite = world.write("test_files.py", """
        import os, pathlib, tempfile
        def use_scratch_file():
            path = pathlib.Path(tempfile.gettempdir(), "scratch")
            with path.open("a") as users:
                users.write(f"{os.getpid()}\\n")
            assert set(path.read_text().split()) == {str(os.getpid())}
        def test_export(): use_scratch_file()
        def test_import(): use_scratch_file()
        """)
    culprit = find(world, "parallel", *PYTEST)
    assert culprit["detail"].startswith(
        "test_files.py::test_export and test_files.py::test_import at the same time")
    assert world.run("each", "-j", "2", *PYTEST).returncode == 0
    suite.write_text(suite.read_text().replace("gettempdir()", "mkdtemp()"))
    assert is_cured(world, culprit)


@pytest.mark.hosts("namespaces", "docker")
def test_parallel_splits_googletest(world):
    assert find(world, "parallel", *gtest("Parallel"))["detail"].startswith(
        "Parallel.Export and Parallel.Import at the same time")


@pytest.mark.loose
def test_parallel_tests_really_overlap(world):
    world.write("test_meet.py", """
        import os, pytest, time
        @pytest.mark.parametrize("me, other", ["ab", "ba"])
        def test_meet(me, other):
            os.mkdir(me)
            while not os.path.exists(other):
                time.sleep(0.01)
        """)
    assert world.run("run", "--condition", "parallel=2", *PYTEST).returncode == 0


@pytest.mark.parametrize("script, zone", [
    ('test "$(date -d @1600000000 +%F)" = 2020-09-13', "Pacific/Kiritimati"),
    ('test "$(date -d @1577836800 +%Y)" = 2020', "Pacific/Pago_Pago"),
    ('test "$(date -d @1000000800 +%M)" = 00', "Asia/Kathmandu"),
])
def test_timezone_goes_east_west_and_off_the_hour(world, script, zone):
    need(Path("/usr/share/zoneinfo", zone).exists(), "tzdata")
    assert find(world, "timezone", *sh(script))["detail"].startswith(f"TZ={zone};")


def test_timezone_tries_utc_if_the_tests_usually_run_in_another_zone(world):
    culprit = find(world, "timezone", "--set", "TZ=JST-9", *sh('test "$(date +%z)" != +0000'))
    assert culprit["detail"].startswith("TZ=UTC;")


def test_locale_tries_c(world):
    culprit = find(world, "locale", *sh('test "$(printf é | wc -m)" = 1'))
    assert culprit["detail"].startswith("LC_ALL=C;")


def test_locale_tries_the_installed_ones(world):
    world.write(world.outside / "locale", "#!/bin/sh\nprintf '%s\\n' C POSIX tr_TR.utf8\n", 0o755)
    world.env["PATH"] = f"{world.outside}:{world.env['PATH']}"
    culprit = find(world, "locale", *sh('test "${LC_ALL%_*}" != tr'))
    assert culprit["detail"].startswith("LC_ALL=tr_TR.utf8;")


@pytest.mark.hosts("namespaces", "docker")
@pytest.mark.users("root", "user")
@pytest.mark.parametrize("needed", ["data/deep/the fixture.json", ".env", "empty"])
def test_untracked_names_the_file_and_moves_nothing(world, needed):
    world.write(".gitignore", ".env\n")
    track(world, ".gitignore")
    for path in [".env", "data/deep/the fixture.json", "data/other", "notes"]:
        world.write(path, "mine")
    world.mkdir("empty")
    before = {path: path.stat().st_ctime_ns for path in world.project.rglob("*")}
    culprit = find(world, "untracked", "--", "test", "-e", needed)
    assert culprit["detail"].startswith(f"needs {needed}, which")
    assert {path: path.stat().st_ctime_ns for path in world.project.rglob("*")} == before


def test_committing_or_making_the_file_cures_untracked(world):
    track(world, world.write("tracked", ""))
    world.write("fixture", ""), world.write("notes", "")
    assert "passed" in shake(world, "untracked", *sh(": > fixture; cat fixture"),
                             expect="none")[0].stdout
    culprit = find(world, "untracked", *sh("cat fixture"))
    track(world, "fixture")
    assert "passed" in shake(world, "untracked", *sh("cat fixture"), expect="none")[0].stdout
    again = run_replay(world, culprit)
    assert again.returncode == 0 and "git tracks what was named" in again.stderr


def test_a_named_directory_keeps_what_git_tracks_in_it(world):
    track(world, world.write("data/deep/tracked", ""))
    world.write("data/deep/stray", ""), world.write("data/other/stray", "")
    result = world.run("run", "--condition", "untracked=data", "--", "find", "data")
    assert result.stdout.split() == ["data", "data/deep", "data/deep/tracked"]


def test_untracked_keeps_dependencies_and_build_output(world):
    world.write("tracked", "")
    track(world, "tracked")
    kept = ["tracked", "env/pyvenv.cfg", "env/lib/x.py", "web/node_modules/x/index.js", "a.o",
            "out/CMakeCache.txt", "out/config.h", "target/debug/x.d"]
    for path in [*kept, "web/stray"]:
        world.write(path, "")
    world.write("program", Path("/bin/true").read_bytes(), 0o755)
    result = world.run("run", "--condition", "untracked", "--", "find", "-name", ".git", "-prune",
                       "-o", "-type", "f", "-printf", "%P\n")
    assert sorted(result.stdout.split()) == sorted([*kept, "program"])


def test_untracked_hides_a_link_and_nothing_behind_it(world):
    real = world.write(world.outside / "real", "")
    (world.project / "link").symlink_to(world.outside)
    hide = ["run", "--write", world.outside, "--condition"]
    assert world.run(*hide, "untracked=link", "--", "test", "-e", "link").returncode == 1
    assert world.run(*hide, "untracked=link/real", "--", "true").returncode == 125
    assert real.exists() and (world.project / "link").is_symlink()


@pytest.mark.hosts("namespaces", "docker")
def test_cpu_leaves_one_core(world):
    need(len(os.sched_getaffinity(0)) > 1, "two cores")
    find(world, "cpu", *sh('test "$(nproc)" -gt 1'))


def test_cpu_puts_busy_threads_on_the_commands_core(world):
    process = world.start("run", "--condition", "cpu=2",
                          *sh("grep Cpus_allowed_list /proc/self/status; exec sleep 999"))
    core = process.stdout.readline()
    assert re.fullmatch(r"Cpus_allowed_list:\s\d+\n", core)

    def rivals():
        threads = [path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/status")]
        return sum(core in status and "(running)" in status for status in threads)

    wait_for(lambda: rivals() >= 2, "two busy threads")


def test_stall_is_a_matter_of_chance(world):
    world.write("seconds", "0.35")
    result, report = shake(world, "stall=50ms", "--runs", "30",
                           *sh("trap 'exit 1' CONT; sleep $(cat seconds) & wait"), expect="found")
    [culprit] = report["culprits"]
    assert culprit["name"] == "stall"
    assert "(chance)" in culprit["detail"] and "paused for 50ms" in culprit["detail"]
    world.write("seconds", "999")
    assert replay(world, result, culprit).returncode == 1


@pytest.mark.hosts("namespaces", "docker")
def test_stall_stops_the_whole_tree_for_a_second(world):
    world.write("watch.py", """
        import signal, time
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCONT])
        start = time.monotonic()
        for _ in range(2):
            signal.sigwait([signal.SIGCONT])
        print(time.monotonic() - start)
        """)
    result = world.run("run", "--condition", "stall", *sh("setsid -w python3 watch.py; true"))
    assert result.returncode == 0, result.stderr
    assert float(result.stdout) >= 1


BIND = """
    import socket, sys
    def bound(port):
        server = socket.socket()
        server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        server.bind(("127.0.0.1", port))
        return server
    any_port = bound(0)
    bound(any_port.getsockname()[1])
    for fixed in sys.argv[1:]:
        bound(int(fixed))
    """


@pytest.mark.hosts("namespaces", "docker")
def test_port_names_the_fixed_port_and_not_the_kernels(world):
    world.write("bind.py", BIND)
    # Holding it without listening keeps it from others, and lets the suite bind it too.
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        culprit = find(world, "port", "--", "python3", "bind.py", port)
    assert culprit["detail"].startswith(f"port {port} already in use")
    # Without the argument it follows the cure.
    assert "no fixed port" in skipped(world, "port", "--", "python3", "bind.py")


def test_port_with_no_value_spares_the_kernels_ports(world):
    world.write("bind.py", BIND)
    command = ["run", "--network", "private", "--condition", "port", "--", "python3", "bind.py"]
    assert "Address already in use" in world.run(*command, "8080").stderr
    spared = world.run(*command)
    assert spared.returncode == 0
    assert "port had no effect" in spared.stderr


@pytest.mark.parametrize("condition, flags, reason", [
    ("order", [], "neither pytest nor"),
    ("parallel", [], "neither pytest nor"),
    ("untracked", [], "not in a git repository"),
    ("port", ["--no-watch"], "cannot be watched"),
])
def test_what_does_not_apply_is_skipped(world, condition, flags, reason):
    assert reason in skipped(world, condition, *flags, "--", "true")


@pytest.mark.parametrize("command", [PYTEST, gtest("Sound")], ids=["pytest", "gtest"])
def test_a_sound_suite_is_clean(world, command):
    track(world, world.write("test_sound.py", """
        def test_writes(tmp_path): assert (tmp_path / "file").write_text("x") == 1
        def test_starts_empty(tmp_path): assert not list(tmp_path.iterdir())
        """))
    world.write("notes", "")
    result, _ = diagnose(world, "shake", "--runs", "1", *command, expect="none")
    for condition in ["order", "parallel", "timezone", "locale", "untracked", "cpu"]:
        assert re.search(f"^{condition} +passed 1 run", result.stdout, re.M)


def test_every_condition_that_fails_is_named(world):
    _, report = shake(world, "timezone,locale", *sh('test "$TZ$LC_ALL" = UTC'), expect="found")
    assert [culprit["name"] for culprit in report["culprits"]] == ["timezone", "locale"]


def test_a_coin_gets_no_culprit(world):
    for seed in range(10):
        load_coin(world, seed)
        result, _ = shake(world, "timezone,locale", "--in-place", "--", *COIN,
                          expect="inconclusive")
        assert re.search(r"(flaky|not green).* failed \d+ of \d+ runs", result.stdout)


def test_ledgers_stay_protected_under_a_condition(world):
    ledger = world.write("log", "real\n")
    _, report = shake(world, "timezone", "--in-place", "--protect", "log",
                      *sh('test "$TZ" = UTC || echo fake >> log; true'), expect="found")
    assert report["blocked"][0]["path"] == str(ledger)
    assert ledger.read_text() == "real\n"


def test_the_budget_ends_a_tool_that_hangs(world):
    world.write(world.outside / "locale", "#!/bin/sh\nexec sleep 999\n", 0o755)
    world.env["PATH"] = f"{world.outside}:{world.env['PATH']}"
    _, report = shake(world, "locale,cpu", "--budget", "1s", "--", "true", expect="inconclusive")
    assert "cpu: not tried" in report["gaps"]


@pytest.mark.parametrize("words, cause", [
    ("shake --only timezon", "did you mean timezone"),
    ("shake --runs 0", "--runs"),
    ("shake --budget soon", "--budget"),
    ("run --condition weather", "choose from order"),
    ("run --condition timezone=", "no value"),
    ("run --condition timezone=Mars/Olympus", "no zone"),
    ("run --condition timezone=UTC --condition timezone=JST-9", "one value"),
    ("run --condition locale=xx_YY", "not installed"),
    ("run --condition untracked=../outside", "inside the project"),
    ("run --condition port=70000", "not a port"),
    ("run --condition cpu=many", "not a number"),
    ("run --condition stall=long", "long"),
    ("run --condition order", "neither pytest nor"),
    ("run --condition parallel=1", "from 2 to"),
    ("run --condition order --condition parallel", "cannot be combined"),
    ("run --seed 1", "without --condition"),
])
def test_bad_input_is_refused(world, words, cause):
    result = world.run(*words.split(), "--", "touch", "ran")
    assert result.returncode == 125
    assert cause in result.stderr
    assert not (world.project / "ran").exists()
