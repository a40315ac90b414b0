"""The conditions of `shake` that vary the machine: its date, disk, memory, user and HOME."""

import datetime
import os
import re
import socket

import pytest

from auditing import build, tool
from diagnosis import COIN, PYTEST, diagnose, find, load_coin, replay, sh, shake, skipped
from world import SOURCE

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user")]

both_backends = pytest.mark.hosts("namespaces", "docker")


def today():
    return datetime.datetime.now(datetime.timezone.utc).date()


@both_backends
def test_date_tells_when_a_fixture_ages_out(world):
    expiry = today() + datetime.timedelta(days=10)
    culprit = find(world, "date", *sh(f'test "$(env -i date -u +%Y%m%d)" -lt {expiry:%Y%m%d}'))
    assert culprit["detail"].startswith(f"starts to fail on about {expiry}, in ")


@pytest.mark.parametrize("day", ["12-31", "02-29", "0?-31|10-31"])
def test_date_tries_the_ends_of_months_and_years(world, day):
    script = f"test $(date +%F) = {today()} || case $(date +%m-%d) in {day}) exit 1; esac"
    assert re.search(day.replace("?", "."), find(world, "date", *sh(script))["detail"])


SOUND_CLOCKS = {
    "python3": """
        import multiprocessing, os, threading, time
        time.sleep(0.01), threading.Event().wait(0.01)
        assert not multiprocessing.Semaphore(0).acquire(timeout=0.01)
        open("new", "w").close()
        assert abs(os.stat("new").st_mtime - time.time()) < 3600
        for moment in 0, int(time.time()) - 86400, int(time.time()) + 60, 2 ** 32:
            os.utime("new", (moment, moment))
            assert os.stat("new").st_mtime == moment
        assert os.stat("old").st_mtime == 1600000000
        print(int(time.time()))
        """,
    "node": """
        const fs = require("fs");
        fs.writeFileSync("new", "");
        if (Math.abs(fs.statSync("new").mtimeMs - Date.now()) > 3600e3) throw "stale";
        setTimeout(() => console.log(String(Math.floor(Date.now() / 1000))), 10);
        """,
    "ruby": """
        Thread.new { sleep 0.01 }.join(60)
        File.write("new", "")
        raise "stale" if (File.mtime("new") - Time.now).abs > 3600
        puts Time.now.to_i
        """}


@pytest.mark.parametrize("runtime", SOUND_CLOCKS)
@pytest.mark.loose
def test_date_moves_deadlines_and_new_files_with_the_clock(world, runtime):
    os.utime(world.write("old", ""), (1600000000, 1600000000))
    result = world.run("run", "--condition", "date=+400d", "--", tool(runtime),
                       world.write("program", SOUND_CLOCKS[runtime]))
    assert result.returncode == 0, result.stderr
    assert round((int(result.stdout) - datetime.datetime.now().timestamp()) / 86400) == 400


def test_date_keeps_the_shifted_time_from_the_hosts_clock(world):
    # The time is invalid, so the kernel would refuse it too, but with EINVAL.
    world.write("set.py", """
        import ctypes, errno
        libc, time = ctypes.CDLL(None, use_errno=True), (ctypes.c_long * 2)(0, -1)
        for call in lambda: libc.clock_settime(0, time), lambda: libc.settimeofday(time, None):
            print(call(), errno.errorcode[ctypes.get_errno()])
        """)
    assert world.run("--", "python3", "set.py").stdout == "-1 EINVAL\n" * 2
    result = world.run("run", "--condition", "date", "--", "python3", "set.py")
    assert result.stdout == "-1 EPERM\n" * 2


@pytest.mark.parametrize("condition", ["date", "disk", "listing"])
def test_a_program_that_loads_no_library_is_never_passed(world, condition):
    build("cc", "-static", SOURCE / "tests/programs/read_env.c", "-o", world.project / "server")
    for command in ["--", "./server"], sh("./server; true"):
        assert "cannot reach server" in skipped(world, condition, "--runs", "1", *command)
    assert "cannot reach server" in world.run("run", "--condition", condition, *command).stderr


def test_the_library_stays_out_of_sight_and_conditions_combine(world):
    world.write("d/a", ""), world.write("d/b", "")
    flags = ["--condition", "listing=reversed", "--condition", "date=2099-01-01", "--condition",
             "disk"]
    result = world.sh("ls -U d; date +%F; env | grep -c -e PRELOAD -e CONDITIONS", *flags)
    assert result.stdout.split() == ["b", "a", "2099-01-01", "0"]


@both_backends
def test_listing_finds_a_test_that_relies_on_the_order(world):
    for name in "abc":
        world.write(f"data/{name}", "")
    usual = " ".join(world.sh("ls -U data").stdout.split())
    culprit = find(world, "listing", *sh(f'test "$(echo $(ls -U data))" = "{usual}"'))
    assert culprit["detail"].startswith("directory entries in ")


def test_listing_keeps_every_entry_and_follows_its_seed(world):
    names = sorted(f"{number:03}" for number in range(300))
    for name in names:
        world.write(f"data/{name}", "")

    def listed(seed):
        return world.sh("ls -U data", "--condition", "listing", "--seed", seed).stdout.split()

    assert sorted(listed(1)) == names != listed(1) == listed(1) != listed(2)


@both_backends
def test_disk_slows_syncs_and_writes(world):
    # The quickest of many, so that a busy machine cannot fail it.
    world.write("sync.py", """
        import os, time
        def quickest(act):
            def timed():
                start = time.monotonic()
                act()
                return time.monotonic() - start
            return min(timed() for _ in range(5))
        with open("/dev/shm/belljar-test-%d" % os.getpid(), "wb", 0) as file:
            write = quickest(lambda: file.write(b"x"))
            os.unlink(file.name)
            sync = quickest(lambda: os.fsync(file.fileno()))
        raise SystemExit(sync >= 0.025 and write >= 0.001)
        """)
    assert "25ms for each sync" in find(world, "disk", "--", "python3", "-S", "sync.py")["detail"]


def test_memory_counts_what_is_used_and_not_what_is_reserved(world):
    world.write("hog.py", """
        import mmap, os, sys, time
        reserved = mmap.mmap(-1, 8 << 30, mmap.MAP_PRIVATE | 0x4000)  # MAP_NORESERVE
        used = b"x" * (int(sys.argv[1]) << 20)
        os.fork(), os.fork()
        time.sleep(float(sys.argv[2]))
        """)
    hog = ["--", "python3", "-S", "hog.py"]
    assert world.run("run", "--condition", "memory=100M", *hog, 40, 0.3).returncode == 0
    assert world.run("run", "--condition", "memory=20M", *hog, 40, 999).returncode == -9


@both_backends
def test_memory_takes_its_size_from_the_command_line(world):
    def hog(megabytes, seconds):
        world.write("hog.py", f"import time; x = b'x' * ({megabytes} << 20); time.sleep({seconds})")

    hog(24, 0.1)
    command = ["--", "python3", "-S", "hog.py"]
    result, report = shake(world, "memory=12M", "--runs", "20", *command, expect="found")
    [culprit] = report["culprits"]
    assert culprit["detail"].startswith("uses more than 12M of memory")
    assert world.run("run", "--condition", "memory=1G", *command).returncode == 0
    hog(24, 999)
    assert replay(world, result, culprit).returncode not in (0, 125)
    hog(1, 0.05)
    assert replay(world, result, culprit).returncode == 0


@both_backends
@pytest.mark.parametrize("name", ["XDG_RUNTIME_DIR", "USER"])
def test_defaults_names_the_variable_that_belljar_sets(world, name):
    culprit = find(world, "defaults", *sh(f'test -n "${name}"'))
    assert culprit["detail"].startswith(f"needs {name}, which belljar sets")


def test_defaults_leaves_what_the_policy_sets(world):
    world.policy('env.set = { XDG_RUNTIME_DIR = "{tmp}" }')
    shake(world, "defaults", *sh('test -n "$XDG_RUNTIME_DIR"'), expect="none")


def test_order_finds_what_the_defaults_mask(world):
    world.write("test_masked.py", """
        import os
        def test_victim(): assert os.environ.get("XDG_RUNTIME_DIR") != "left behind"
        def test_polluter(): os.environ.setdefault("XDG_RUNTIME_DIR", "left behind")
        """)
    culprit = find(world, "order", "--runs", "2", *PYTEST)
    assert "test_victim fails after test_masked.py::test_polluter, without" in culprit["detail"]


@both_backends
@pytest.mark.parametrize("script, mask", [("-perm -020", "002"), ("! -perm -004", "027"),
                                          ("! -perm -040", "077")])
def test_umask(world, script, mask):
    culprit = find(world, "umask", *sh(f'cd "$TMPDIR"; : > f; test -z "$(find f {script})"'))
    assert culprit["detail"].startswith(f"umask {mask};")


def test_user_finds_a_test_that_expects_eacces(world):
    culprit = find(world, "user", *sh('cd "$TMPDIR"; : > f; chmod 0 f; ! cat f'))
    assert culprit["detail"].startswith("run as root;")


@pytest.mark.users("root")
def test_user_finds_a_test_that_needs_root(world):
    culprit = find(world, "user", *sh('cd "$TMPDIR"; : > f; chmod 0 f; cat f'))
    assert culprit["detail"].startswith("run as an ordinary user;")


def test_user_gives_no_power_and_does_not_blame_unmapped_ids(world):
    secret = world.write(world.outside / "secret", "", 0o600)
    if os.geteuid() == 0:
        os.chown(secret, 0, 0)
        assert world.sh(f"cat {secret}", "--condition", "user").returncode == 1
    script = 'test "$(id -u)" != 0 || chown 1234 "$TMPDIR"'
    assert "only a real root" in skipped(world, "user", *sh(script))


# Skips for the uid in its argument. For any other it expects what a real host would give.
CHOWN = """
    #include <errno.h>
    #include <stdlib.h>
    #include <unistd.h>
    int main(int argc, char** argv) {
        if (geteuid() == atoi(argv[1])) return 0;
        int result = chown("file", 1234, 1234);
        return geteuid() == 0 ? result != 0 : errno != EPERM;
    }
    """


@pytest.mark.users("root", "user")
@pytest.mark.loose
def test_user_blames_no_sound_use_of_chown(world):
    world.write("file", "")
    for program, flags in ("dynamic", []), ("static", ["-static"]):
        build("cc", *flags, world.write("chown.c", CHOWN), "-o", world.project / program)
    result, _ = shake(world, "user", "--", "./dynamic", world.uid,
                      expect="none" if world.uid == 0 else "inconclusive")
    assert ("user       passed" if world.uid == 0 else "only a real root") in result.stdout
    assert "static may have called chown" in skipped(world, "user", "--", "./static", world.uid)


@pytest.mark.hosts("docker")
def test_user_is_skipped_without_user_namespaces(world):
    assert "user namespace" in skipped(world, "user", "--", "true")


@both_backends
@pytest.mark.parametrize("check, needed", [("git config user.name", "~/.gitconfig"),
                                           ("test -e ~/.config/app/on", "~/.config/app/on")])
@pytest.mark.loose
def test_home_names_the_file_that_is_needed(world, check, needed):
    for path in ".config/app/on", ".config/app/other", ".profile", "notes/a":
        world.write(world.home / path, "")
    world.write(world.home / ".gitconfig", "[user]\nname = Made Up\n")
    assert find(world, "home", *sh(check))["detail"].startswith(f"needs {needed}, which")


@pytest.mark.loose
def test_shake_warns_before_it_repeats_a_connection(world):
    with socket.create_server(("127.0.0.1", 0), backlog=64) as server:
        address = "%s:%d" % server.getsockname()
        post = ["--", "bash", "-c", f": < /dev/tcp/{address.replace(':', '/')} || true"]
        result, _ = shake(world, "umask", *post, expect="none")
        lines = result.stderr.splitlines()
        assert "run 1," in lines[0] and address in lines[1] and "--network listed" in lines[2]
        _, report = shake(world, "umask", "--network", "listed", *post, expect="none")
        assert [attempt["path"] for attempt in report["blocked"]] == [address]
        assert "--network private" in lines[2]
        contained, _ = shake(world, "umask", "--network", "private", *post, expect="none")
        assert address not in contained.stderr


@pytest.mark.parametrize("condition, cured", [
    ("timezone", 'test "$(TZ=UTC date -d @0 +%H)" = 00'),
    ("locale", 'test "$(printf é | LC_ALL=C.UTF-8 wc -m)" = 1'),
    ("listing", 'test "$(echo $(ls -U data | sort))" = "a b"'),
    ("umask", 'umask 022; cd "$TMPDIR"; : > f; test "$(stat -c %a f)" = 644'),
    ("umask", 'cd "$TMPDIR"; : > f; chmod 644 f; test "$(stat -c %a f)" = 644'),
    ("date", "test $(date -d 2020-01-01 +%s) -lt $(date +%s)"),
    ("date", 'expiry=$(date -d "10 days" +%s); test $(date +%s) -lt $expiry'),
    ("user", 'test $(id -u) = 0 || { cd "$TMPDIR"; : > f; chmod 0 f; ! cat f; }'),
    ("user", 'cd "$TMPDIR"; : > f; ! cat f/beneath'),
    ("defaults", 'XDG_RUNTIME_DIR=$(mktemp -d); test -d "$XDG_RUNTIME_DIR"'),
    ("defaults", 'test -d "${XDG_RUNTIME_DIR:-/tmp}"'),
    ("home", 'export HOME="$TMPDIR"; git config --global user.name x; git config user.name')])
@pytest.mark.loose
def test_a_test_that_follows_the_cure_is_clean(world, condition, cured):
    for path in "data/a", "data/b", world.home / ".gitconfig":
        world.write(path, "")
    assert f"{condition:11}passed" in shake(world, condition, *sh(cured), expect="none")[0].stdout


# Work that each condition holds up.
SLOWED = {
    "disk": "dd if=/dev/zero of=data count=1 conv=fsync status=none",
    "cpu": "seq 100000 | sort -r > /dev/null",
    "stall": "trap 'kill $!' CONT; sleep 999 & wait"}


@pytest.mark.parametrize("condition", SLOWED)
@pytest.mark.loose
def test_waiting_for_the_event_cures_a_slow_machine(world, condition):
    script = f"({SLOWED[condition]}; : > done) & until test -e done; do sleep 0.01; done"
    result = world.sh(script, "--condition", "stall=10ms" if condition == "stall" else condition)
    assert result.returncode == 0 and "no effect" not in result.stderr


@pytest.mark.loose
def test_a_private_network_cures_a_port_that_is_taken(world):
    with socket.create_server(("127.0.0.1", 0)) as other:
        bind = ["--", "python3", "-c",
                f"import socket; socket.create_server({other.getsockname()})"]
        assert world.run(*bind).returncode == 1
        assert world.run("--network", "private", *bind).returncode == 0
        assert "network is private" in skipped(world, "port", "--network", "private", *bind)


def test_shake_says_when_it_tried_nothing(world):
    result, _ = shake(world, "order", "--", "true", expect="inconclusive")
    assert "nothing was tried" in result.stdout and "Nothing found" not in result.stdout


def test_a_coin_gets_no_culprit_from_these_conditions(world):
    for seed in range(5):
        load_coin(world, seed)
        diagnose(world, "shake", "--in-place", "--", *COIN, expect="inconclusive")


@pytest.mark.parametrize("words, cause", [
    ("run --condition date=2001-01-01", "not a date"),
    ("run --condition date=soon", "+30d"),
    ("run --condition hash=1", "--seed"),
    ("run --condition path=absent", "not among your own tools"),
    ("run --condition terminal=stdio", "stdin, stdout"),
    ("run --condition disk=slow", "slow"),
    ("run --condition listing=random", "shuffled"),
    ("run --condition umask=8", "octal"),
    ("run --condition user=admin", "neither root"),
    ("run --condition home=absent", "no 'absent'"),
    ("run --condition defaults=PATH", "XDG_RUNTIME_DIR"),
    ("shake --only memory=lots", "not a size"),
])
def test_bad_values_are_refused(world, words, cause):
    result = world.run(*words.split(), "--", "true")
    assert result.returncode == 125 and cause in result.stderr
