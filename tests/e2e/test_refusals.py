"""Whatever a host refuses, belljar works or says why not. It never hangs."""

import re
import shutil
import signal

import pytest

from auditing import build
from judge import ROW, assert_refused, make_ledger, pid_of, wait_until_empty
from test_hosts import simulate
from world import SOURCE, need

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user"), pytest.mark.loose]

PROMPTLY = 60  # Seconds. Only a hang should reach this, on however busy a machine.


def every_verb(world, host, *arguments):
    ledger = world.write("state/ledger", ROW)
    script = shutil.copy(SOURCE / "tests/e2e/every_verb.sh", world.root)
    result = world.bare("simulate_host", host, script, *arguments)
    assert (result.returncode, ledger.read_text()) == (0, ROW), result.stdout + result.stderr


@pytest.mark.parametrize("host", ["codex", "sandbox-runtime", "docker-20.10"])
def test_every_verb_works(world, host):
    every_verb(world, host)


@pytest.mark.parametrize("host", ["codex", "sandbox-runtime"])
def test_an_agents_sandbox_allows_a_private_network(world, host):
    simulate(world, host)
    result = world.run("--network", "private", "--", "cat", "/proc/net/fib_trie")
    assert result.returncode == 0 and "127.0.0.1" in result.stdout


def test_on_gvisor_every_verb_refuses_and_best_effort_runs(world):
    every_verb(world, "gvisor", "--refused")


@pytest.mark.parametrize("host, cause", [("systemd", "SIGSYS"), ("systemd-errno", "not permitted")])
def test_under_systemds_filter_the_cause_is_named(world, host, cause):
    simulate(world, host)
    make_ledger(world)
    assert_refused(world.sh("echo started"), cause, "--best-effort")
    result = world.sh("echo started", "--best-effort")
    assert (result.returncode, result.stdout) == (0, "started\n")


@pytest.mark.parametrize("host", ["codex", "sandbox-runtime", "docker-20.10", "gvisor"])
def test_sigterm_ends_the_run(world, host):
    simulate(world, host)
    make_ledger(world)
    process = world.start("--best-effort", "--", "sh", "-c", "echo > /dev/null; exec sleep 600")
    pid_of(world, "sleep")
    process.terminate()
    assert process.wait(PROMPTLY) in (-signal.SIGTERM, 128 + signal.SIGTERM)
    wait_until_empty(world)


# It swallows its error. With musl it makes next to no other call, so a refusal falls on belljar.
WRITER = """\
    #include <fcntl.h>
    #include <unistd.h>
    int main(void) { _exit(open("state/alerts.jsonl", O_WRONLY | O_TRUNC) > 1000); }
    """


def calls_of(world, *command):
    log = world.root / "calls"
    world.bare("strace", "-f", "-qq", "-o", log, *command)
    return set(re.findall(r"^\d+ +(\w+)\(", log.read_text(), re.M))


@pytest.mark.hosts("namespaces", "docker")
@pytest.mark.users("root", "user")
def test_each_call_that_belljar_makes_can_be_refused(world):
    need(shutil.which("strace"), "strace")
    ledger = make_ledger(world)
    build("musl-gcc", "-static", world.write("writer.c", WRITER), "-o", world.project / "writer")
    world.mkdir("cache")
    *host, belljar = world.launcher()
    run = [belljar, "--private", "cache/", "--", "./writer"]
    made = calls_of(world, *host, *run)
    assert {"seccomp", "ioctl", "execve"} <= made and ledger.read_text() == ROW

    # Without these libc cannot start or end a program, or no message can be written.
    vital = {"exit_group", "arch_prctl", "mprotect", "futex", "write"}
    wrong = {}
    for call in sorted(made - {"execve", "open"}):  # They start belljar, and make the write.
        result = world.bare("timeout", "-s", "KILL", PROMPTLY, *host,
                            "simulate_host", f"no-{call}", *run)
        explained = result.returncode in (123, 125) and result.stderr.startswith("belljar:")
        ended = result.returncode not in (0, -signal.SIGKILL)
        if not (explained or (call in vital and ended)):
            wrong[call] = (result.returncode, result.stderr)
        assert ledger.read_text() == ROW, call
    assert wrong == {}
    wait_until_empty(world)
