"""Thousands of sandboxes, some of them killed, beside a writer that appends and rotates."""

import contextlib
import os
import random
import signal
import subprocess
import threading
import time

import pytest

from judge import own_scratch, wait_until_empty, wait_until_swept
from world import PATIENCE

pytestmark = [pytest.mark.users("user"), pytest.mark.loose]
INTRUDER = "echo foreign >> state/rows; echo x > $TMPDIR/x; echo x > var/run/x; true"


@contextlib.contextmanager
def live_writer(world):
    """Appends numbered rows and rotates them, then checks that they, and only they, are there."""
    ledger = world.write("state/rows", "")
    stop = threading.Event()
    written = []

    def write():
        while not stop.wait(0.002):
            with ledger.open("a") as file:
                file.write(f"{len(written)}\n")
            written.append(str(len(written)))
            world.own(ledger)
            if len(written) % 50 == 0:
                ledger.rename(world.outside / f"{len(written):09}")
        ledger.touch()
        ledger.rename(world.outside / "last")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join()
    assert (world.outside / "last").exists(), "the writer was hindered"
    assert written == [row for part in sorted(world.outside.iterdir())
                       for row in part.read_text().splitlines()]


@pytest.fixture
def site(world):
    world.policy('[paths]\nprotect = ["state/rows"]\nprivate = ["var/run/"]\n')
    with own_scratch():
        with live_writer(world):
            yield
        wait_until_empty(world)
        wait_until_swept(world)
    assert sorted(path.name for path in world.project.rglob("*")) == ["belljar.toml", "state"]


def start(world, script, **options):
    return world.start("--", "sh", "-c", script, start_new_session=True, **options)


def kill(process, chance):
    chance.choice([os.kill, os.killpg])(process.pid, signal.SIGKILL)


def test_two_hundred_at_once(world, site):
    chance = random.Random(1)
    gate, opener = os.pipe()
    runs = [start(world, f"{INTRUDER}; echo ready; read go; {INTRUDER}", stdin=gate,
                  stderr=subprocess.STDOUT) for _ in range(200)]
    for process in runs:
        assert "ready\n" in iter(process.stdout.readline, "")
    os.close(opener)
    os.close(gate)
    killed = chance.sample(runs, 40)
    for process in killed:
        kill(process, chance)
    for process in runs:
        output, _ = process.communicate(timeout=PATIENCE)
        assert process.returncode == 123 or process in killed, output


def test_two_thousand_in_a_row(world, site):
    chance = random.Random(2)
    for _ in range(2000):
        process = start(world, INTRUDER)
        doomed = chance.random() < 0.1
        if doomed:
            time.sleep(chance.uniform(0, 0.005))
            kill(process, chance)
        _, errors = process.communicate(timeout=PATIENCE)
        assert process.returncode == 123 or doomed, errors
