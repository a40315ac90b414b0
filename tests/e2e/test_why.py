"""`belljar why`, and the trials that it shares with `shake`."""

import json
import os
import pty
import re
import shlex
import shutil
import signal
import socket

import pytest

from diagnosis import COIN, diagnose, load_coin, replay
from world import PATIENCE, SOURCE, wait_for

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user")]

CROWD = {f"VAR_{number:02}": f"secret-{number}" for number in range(100)}
LEAK = 'test -z "$VAR_42"'


def why(world, script, *flags, env=CROWD, expect="found"):
    return diagnose(world, "why", *flags, "--", "sh", "-c", script, env=env, expect=expect)


def names(report):
    return sorted(culprit["name"] for culprit in report["culprits"])


@pytest.mark.hosts("namespaces", "docker")
@pytest.mark.users("root", "user")
def test_finds_a_leak_among_100_in_20_runs_and_shows_no_value(world):
    result, report = why(world, LEAK + " || { env; env >&2; exit 1; }")
    assert names(report) == ["VAR_42"]
    assert report["culprits"][0]["kind"] == "variable"
    assert report["runs"] == len(re.findall(r"^belljar: run \d+", result.stderr, re.M)) <= 20
    assert "secret" not in result.stdout + result.stderr + json.dumps(report)
    assert replay(world, result, report["culprits"][0], env=CROWD).returncode == 1


def test_finds_a_pair_in_32_runs_where_no_read_can_be_seen(world):
    result, report = why(world, "test $(env | grep -c -e ^VAR_07= -e ^VAR_93=) != 2")
    assert names(report) == ["VAR_07", "VAR_93"]
    assert report["runs"] <= 32
    assert replay(world, result, report["culprits"][0], env=CROWD).returncode == 1


def test_tries_the_names_that_were_read_first(world):
    result, _ = diagnose(world, "why", "--", "bash", "-c", LEAK, env=CROWD, expect="found")
    assert int(re.search(r"run (\d+), VAR_42 as yours", result.stderr)[1]) <= 7


def test_finds_a_withheld_variable_that_is_needed(world):
    result, report = why(world, 'test -n "$VAR_42"')
    assert names(report) == ["VAR_42"]
    assert "needs it" in report["culprits"][0]["detail"]
    assert replay(world, result, report["culprits"][0], env=CROWD).returncode == 0


@pytest.mark.parametrize("script, env, flags, status", [
    ('test -z "$XDG_RUNTIME_DIR"', {}, "--unset XDG_RUNTIME_DIR", 0),
    ('test "$TZ" = UTC', {"TZ": "JST-9"}, "--pass TZ", 1),
    ('test "$MODE" = test', {"MODE": "live"}, "--pass MODE", 1),
])
def test_what_belljar_and_the_policy_set_is_suspected_too(world, script, env, flags, status):
    world.policy('env.set = { MODE = "test" }')
    result, report = why(world, script, env=env)
    [culprit] = report["culprits"]
    assert f"run {flags} --" in culprit["replay"]
    assert replay(world, result, culprit, env=env).returncode == status


@pytest.mark.parametrize("name", ["a.b-c", "-x", "A B", "it's\033[2J", "VAR_*", "BASH_FUNC_f%%",
                                  "größe"])
def test_a_name_may_hold_odd_characters(world, name):
    env = {"VAR_1": "1", name: "() { :\n}" if name.startswith("BASH") else "1"}
    world.write("name", name)
    check = "import os; exit(open('name', 'rb').read() in os.environb)"
    result, report = diagnose(world, "why", "--", "python3", "-c", check, env=env, expect="found")
    assert names(report) == [name]
    assert "\033" not in result.stdout + result.stderr
    again = replay(world, result, report["culprits"][0], env=env)
    assert again.returncode == 1, again.stderr


@pytest.mark.hosts("namespaces", "docker")
def test_an_attempted_ledger_write_is_a_failure(world):
    ledger = world.write("state/log", "real\n")
    result, report = why(world, LEAK + " || echo fake >> state/log; true", "--protect", "state")
    assert names(report) == ["VAR_42"]
    assert replay(world, result, report["culprits"][0], env=CROWD).returncode == 123
    assert ledger.read_text() == "real\n"


def test_names_the_variable_of_the_example_project(world):
    shutil.copytree(SOURCE / "tests" / "example", world.project, dirs_exist_ok=True)
    world.own(world.project)
    before = sorted(world.project.rglob("*"))
    env = {**CROWD, "RUN_EFFORT": "high"}
    result, report = diagnose(world, "why", "--", "pytest", "tests/test_launcher.py", env=env,
                              expect="found")
    assert names(report) == ["RUN_EFFORT"]
    assert report["runs"] <= 20
    assert sorted(path for path in world.project.rglob("*")
                  if not {".pytest_cache", "__pycache__"} & set(path.parts)) == before
    assert "1 failed" in replay(world, result, report["culprits"][0], env=env).stdout


def test_a_command_that_fails_both_ways_shows_its_blocked_writes(world):
    world.write("state/log", "real\n")
    result, report = why(world, "echo fake >> state/log; false", "--protect", "state",
                         expect="inconclusive")
    assert "fails both ways" in result.stdout
    assert result.stdout.count("append state/log") == 1
    assert [write["ledger"] for write in report["blocked"]] == [True]


@pytest.mark.users("root", "user")
def test_each_trial_starts_afresh_and_leaves_nothing(world):
    kept = world.write("kept", "")
    why(world, "rm kept && mkdir made ~/made /tmp/made", expect="none")
    assert list(world.project.iterdir()) == [kept]
    assert not (world.home / "made").exists()


def test_in_place_makes_the_writes_real(world):
    _, report = why(world, "echo >> count", "--in-place", "--write", "count", expect="none")
    assert (world.project / "count").read_text() == "\n" * report["runs"]


@pytest.mark.hosts("namespaces", "docker")
@pytest.mark.parametrize("network", ["host", "listed"])
def test_no_trial_reaches_a_service_unless_the_command_line_says_so(world, network):
    with socket.create_server(("127.0.0.1", 0), backlog=64) as server:
        server.setblocking(False)
        address = "%s:%d" % server.getsockname()
        listed = f'run.connect = ["{address}"]' if network == "listed" else ""
        world.policy(f'run.network = "{network}"\n{listed}')
        connect = f": < /dev/tcp/{address.replace(':', '/')}"
        result, _ = diagnose(world, "why", "--", "bash", "-c", connect, expect="inconclusive")
        # Neither the policy nor `belljar run` has anything to do with that failure.
        assert not re.search("no rule|belljar.toml|belljar run", result.stdout)
        advice = re.search("no real data: belljar why (.*)", result.stdout)[1]
        env = {"DATABASE": "real"}
        result, report = diagnose(world, "why", "--", "bash", "-c",
                                  f'test -z "$DATABASE" || {{ {connect}; false; }}', env=env,
                                  expect="found")
        assert replay(world, result, report["culprits"][0], env=env).returncode != 0
        with pytest.raises(BlockingIOError):
            server.accept()
        diagnose(world, "why", *shlex.split(advice), expect="none")
        diagnose(world, "why", "--network", "host", "--", "bash", "-c", connect, expect="none")


@pytest.mark.hosts("docker")
def test_a_host_that_cannot_cut_the_trials_off_refuses(world):
    result, report = world.report("why", "--in-place", "--no-watch", "--best-effort", "--", "touch",
                                  "ran")
    assert result.returncode == 125
    assert "--network host" in result.stderr
    assert (report["runs"], report["culprits"]) == (0, [])
    assert not (world.project / "ran").exists()


@pytest.mark.hosts("docker")
@pytest.mark.parametrize("flags", [[], ["--no-watch", "--network", "host"]])
def test_a_host_without_overlays_changes_nothing_either(world, flags):
    world.policy("strict = false")
    why(world, "touch ran", *flags, expect="inconclusive" if flags else "none")
    assert not (world.project / "ran").exists()


def test_a_coin_is_called_flaky_with_its_count(world):
    for seed in range(5):
        load_coin(world, seed)
        result, _ = diagnose(world, "why", "--in-place", "--", *COIN, env=CROWD,
                             expect="inconclusive")
        assert re.search(r"flaky.* failed \d of 10 runs", result.stdout)


def test_the_timeout_applies_to_each_trial(world):
    result, _ = why(world, "sleep 999", "--timeout", "50ms", expect="inconclusive")
    assert "timed out" in result.stderr


@pytest.mark.parametrize("verb", ["why", "shake"])
class TestTrials:
    def test_the_budget_ends_a_hung_trial(self, world, verb):
        result, report = diagnose(world, verb, "--budget", "300ms", "--", "sleep", "999",
                                  expect="inconclusive")
        assert "the budget of 300ms ran out" in result.stdout
        assert report["runs"] == 0

    def test_an_interrupt_still_writes_the_report(self, world, verb):
        path = world.root / "report.json"
        process = world.start(verb, "--in-place", "--write", "started", "--report", path,
                              "--", "sh", "-c",
                              "touch started; sleep 999")
        wait_for((world.project / "started").exists, "the first trial")
        process.send_signal(signal.SIGTERM)
        assert process.wait(PATIENCE) == -signal.SIGTERM
        assert json.loads(path.read_text())["verdict"] == "inconclusive"

    def test_input_is_left_for_the_caller(self, world, verb):
        result = world.bare("sh", "-c", f"belljar {verb} --quiet -- cat >/dev/null; cat",
                            input="mine\n")
        assert (result.stdout, result.stderr) == ("mine\n", "")

    def test_a_missing_command_is_an_error(self, world, verb):
        result = world.run(verb, "--", "no-such-program")
        assert result.returncode == 125
        assert "no-such-program" in result.stderr


def test_progress_on_a_terminal_takes_one_line(world):
    master, terminal = pty.openpty()
    try:
        assert world.run("why", "--", "true", stderr=terminal).returncode == 0
        shown = b""
        while b"run 10" not in shown:
            shown += os.read(master, 4096)
    finally:
        os.close(master)
        os.close(terminal)
    assert b"\n" not in shown


@pytest.mark.parametrize("script, cure, policy", [
    ('test -n "$VAR_42"', "env.pass", 'env.pass = ["VAR_42"]'),
    ('test -n "$VAR_42"', "env.set", 'env.set = { VAR_42 = "made up" }'),
    ('test "$TZ" = JST-9', "env.set", 'env.set = { TZ = "JST-9" }'),
    (LEAK, "under belljar", "")])
def test_following_the_cure_gives_a_green_run(world, script, cure, policy):
    env = {"VAR_42": "1", "TZ": "JST-9"}
    assert cure in re.search("Cure: .*", why(world, script, env=env)[0].stdout)[0]
    world.policy(policy)
    assert world.sh(script, env=env).returncode == 0
