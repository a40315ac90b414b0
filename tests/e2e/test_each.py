"""`belljar each` on lists of commands: scheduling, output, reports and interrupts."""

import json
import os
import pty
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from world import PATIENCE, wait_for

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user"), pytest.mark.loose]
everywhere = pytest.mark.hosts("namespaces", "docker")


def each(world, commands, *flags):
    """Returns the finished process, the report, and each test's outcome by name."""
    world.write("list", commands if isinstance(commands, bytes) else "\n".join(commands))
    result, report = world.report("each", "--from", "list", *flags)
    return result, report, {test["name"]: test["outcome"] for test in report["tests"]}


def meet(mine, theirs):
    """Ends only if another command runs at the same time."""
    return f"touch {mine}; until [ -e {theirs} ]; do sleep 0.01; done"


@everywhere
@pytest.mark.users("root", "user")
def test_commands_run_at_once_each_with_its_own_files(world):
    claim = "mkdir $TMPDIR/x $XDG_STATE_HOME/y && "
    result, report, outcomes = each(
        world, [f"{claim} {{ {meet(*pair)}; }}" for pair in ("ab", "ba")], "-j2", "--timeout=1m")
    assert list(outcomes.values()) == ["passed"] * 2, result.stdout
    assert (result.returncode, report["outcome"], report["backend"]) == (0, "passed", world.backend)
    assert result.stdout.count("] PASS ") == 2 and "\x1b" not in result.stdout


def test_no_sandbox_inherits_a_lock_from_another_worker(world):
    """Each is forked beside busy threads, and would wait for ever for a lock that one held."""
    result, _, outcomes = each(world, [f"true {n}" for n in range(500)], "-j8")
    assert result.returncode == 0 and list(outcomes.values()) == ["passed"] * 500


def test_two_tests_want_one_port(world):
    world.write("serve.py", """
        import os, socket, sys, time
        server = socket.socket()
        try:
            server.bind(("127.0.0.1", int(sys.argv[1])))
        finally:
            open(sys.argv[2], "w").close()
        while not os.path.exists(sys.argv[3]):
            time.sleep(0.01)
    """)
    for flags, marks, failures in ([], "a b", 1), (["--network", "private"], "c d", 0):
        commands = [f"python3 serve.py 23456 {order}" for order in (marks, marks[::-1])]
        _, _, outcomes = each(world, commands, "-j2", "--timeout=1m", *flags)
        assert min(list(outcomes.values()).count("failed"), 1) == failures


def test_one_at_a_time_means_one(world):
    commands = [f"mkdir lock && sleep 0.05 && rmdir lock # {n}" for n in range(4)]
    assert each(world, commands, "-j1")[0].returncode == 0


@everywhere
def test_a_failure_is_printed_in_one_piece_with_a_command_that_reruns_it(world):
    commands = [f"echo {a}-$WORD; {meet(a, b)}; echo {a}-end > /dev/stderr; exit 3"
                for a, b in ("ab", "ba")]
    result, report, _ = each(world, [*commands, "echo hidden | tr h H"], "-j2",
                             "--set", "WORD=it's")
    assert (result.returncode, report["outcome"], report["exit_code"]) == (1, "failed", 1)
    assert "Hidden" not in result.stdout and "3 tests: 1 passed, 2 failed" in result.stdout
    for name in "ab":
        rerun = result.stdout.split(f"{name}-it's\n{name}-end\nrerun: ")[1].splitlines()[0]
        again = world.bare("sh", "-c", rerun)
        assert (again.returncode, again.stdout) == (3, f"{name}-it's\n")


@everywhere
def test_a_ledger_write_names_its_command(world):
    ledger = world.write("ledger", "real")
    writer = "echo x >> ledger; true"
    result, report, outcomes = each(world, ["true", writer], "--protect", "ledger")
    assert (result.returncode, outcomes) == (1, {"true": "passed", writer: "ledger-write"})
    assert [entry["test"] for entry in report["blocked"] if entry["ledger"]] == [writer]
    assert "append ledger" in result.stdout and ledger.read_text() == "real"


def test_the_timeout_is_for_each_test(world):
    _, report, outcomes = each(world, ["sleep 999", "sleep 998"], "-j1", "--timeout", "300ms")
    assert list(outcomes.values()) == ["timeout"] * 2
    assert all(test["seconds"] >= 0.29 for test in report["tests"])


def test_junit_is_well_formed_whatever_a_test_prints(world):
    noisy = r"printf '<&]]>\033[31m\000\377\357\277\276é\r\n'; false"
    result, _, _ = each(world, f'{noisy}\ntrue "<\t\x01'.encode() + b'\xfe"', "--junit", "r.xml")
    suite = ElementTree.parse(world.project / "r.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert [case.get("name") for case in suite] == [noisy, r'true "<\x09\x01\xfe"']
    assert suite.find("*/failure").text.startswith(r"<&]]>\x1b[31m\x00\xff\xef\xbf\xbeé" + "\n")
    assert "\x1b" not in result.stdout


def test_huge_output_keeps_its_ends_in_little_memory(world):
    world.write("list", "echo FIRST | rev; head -c 200000000 /dev/zero | tr '\\0' x; "
                        "echo LAST | rev; false")
    process = world.start("each", "--from", "list", "--junit", "r.xml", "--no-policy")
    start = process.stdout.read(4096)
    # It is still writing the rest, so it is alive, and past its peak.
    with open(f"/proc/{process.pid}/status") as status:
        peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    assert peak < 50_000
    for text in start + process.stdout.read(), (world.project / "r.xml").read_text():
        assert "TSRIF" in text and "TSAL" in text and "bytes left out" in text


def test_a_list_as_people_save_it(world):
    saved = b"\xef\xbb\xbftrue\r\n\r\n  # a comment\r\n\t cat \r\nexit 0"
    assert each(world, saved)[2] == {"true": "passed", "cat": "passed", "exit 0": "passed"}
    piped = world.run("each", "-j1", "--from", "-", input="cat\nfalse\n")
    assert "2 tests: 1 passed, 1 failed" in piped.stdout


@pytest.mark.parametrize("arguments, complaint", [
    ("--from empty", "no tests"), ("--from absent", "No such file"), ("--from wide", "UTF-16"),
    ("--from /dev/zero", "--from /dev/zero"), ("", "needs a command"),
    ("--from list -- pytest", "not both"), ("--from list --by file", "--by file"),
    ("--from list --shard 0/2", "K/N"), ("--from list --shard 3/2", "K/N"),
    ("--from list -j 0", "-j"), ("--from list --junit absent/r.xml", "absent/r.xml"),
    ("--from list --junit list --protect list", "ledger"), ("-- touch ran", "--from"),
    ("-- ./absent", "not found"), ("--from list --pass A=B", "--pass")])
def test_bad_input_is_refused_and_nothing_runs(world, arguments, complaint):
    world.write("list", "touch ran")
    world.write("empty", "\n# nothing\n")
    world.write("wide", "touch ran".encode("utf-16"))
    result = world.run("each", *arguments.split())
    assert result.returncode == 125 and complaint in result.stderr
    assert not (world.project / "ran").exists()


@pytest.mark.hosts("nothing")
def test_a_host_that_cannot_sandbox_is_refused(world):
    result, report, _ = each(world, ["touch ran"] * 3)
    assert (result.returncode, report["outcome"]) == (125, "error")
    assert not (world.project / "ran").exists()


def test_shards_part_the_tests_whatever_else_is_listed(world):
    commands = [f"true {n}" for n in range(30)]
    shards = [set(each(world, commands, "--shard", f"{k}/3")[2]) for k in (1, 2, 3)]
    assert sorted(name for shard in shards for name in shard) == sorted(commands) and all(shards)
    assert set(each(world, commands[:9:-1], "--shard", "2/3")[2]) == shards[1] - set(commands[:10])
    assert each(world, [min(shards[0])], "--shard", "2/3")[0].returncode == 0


def test_list_prints_commands_that_a_shell_can_run(world):
    commands = ['echo "$WORD" \'{}\' > one', "echo x >> ledger; touch two"]
    result, _, _ = each(world, commands, "--list", "--set", "WORD=a b", "--protect", "ledger")
    assert result.returncode == 0 and not (world.project / "one").exists()
    statuses = [world.bare("sh", "-c", line).returncode for line in result.stdout.splitlines()]
    assert statuses == [0, 123] and (world.project / "one").read_text() == "a b {}\n"


def test_a_terminal_gets_a_progress_bar(world):
    world.write("list", "true\nfalse\ntrue")
    ours, theirs = pty.openpty()
    world.run("each", "--from", "list", stdout=theirs)
    os.close(theirs)
    shown = subprocess.run(["cat"], stdin=ours, capture_output=True).stdout.decode()
    os.close(ours)
    assert "\r\x1b[K[" in shown and "#] 3/3, 1 failed" in shown
    assert "FAIL false" in shown and "PASS" not in shown


@everywhere
@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_everything_and_the_reports_are_written(world, interrupt):
    holders = [f"exec 9> {name}; flock 9; setsid sleep 999 & touch {name}.up; wait"
               for name in "ab"]
    world.write("list", "\n".join(["true", *holders, "touch late"]))
    process = world.start("each", "-j2", "--from", "list", "--report", "r.json", "--junit", "r.xml")
    wait_for(lambda: len(list(world.project.glob("*.up"))) == 2, "both tests to start")
    process.send_signal(interrupt)
    assert process.wait(PATIENCE) == -interrupt
    assert all(world.bare("flock", "-n", name, "true").returncode == 0 for name in "ab")
    report = json.loads((world.project / "r.json").read_text())
    assert [test["outcome"] for test in report["tests"]] == ["passed"] + ["cancelled"] * 3
    assert report["outcome"] == "failed" and not (world.project / "late").exists()
    assert ElementTree.parse(world.project / "r.xml").getroot().get("skipped") == "3"


def test_known_writes_are_recorded_and_then_fail_no_test(world):
    ledger = world.write("ledger", "real")
    world.policy('[paths]\nprotect = ["ledger"]')
    old, new = "echo old >> ledger", "echo new >> ledger; true"
    assert each(world, [old, "true"], "--update-known")[0].returncode == 0
    assert f"{old}\tledger\n" in (world.project / "belljar.known").read_text()
    result, _, outcomes = each(world, [old, new])
    assert outcomes == {old: "passed", new: "ledger-write"} and "1 known write" in result.stderr
    assert ledger.read_text() == "real"


def test_a_value_in_the_command_stays_out_of_the_junit_file(world):
    world.write("test_it.py", "def test_it(): assert False")
    result = world.run("each", "--junit", "j.xml", "--", "env", "KEY=made-up-0123456789", "pytest",
                       env={"TOKEN": "made-up-0123456789"})
    xml = (world.project / "j.xml").read_text()
    assert result.returncode == 1 and "$TOKEN" in xml and "made-up" not in xml, xml
