"""A call that the supervisor has to wait for holds up no other, and never the end of the run."""

import ctypes
import os
import select
import socket
import struct
import subprocess

import pytest

from judge import ROW, make_ledger, tmpfs, wait_until_empty
from world import PATIENCE, need, wait_for

# The first job waits in the supervisor. The second starts once the test has seen that.
TWO_JOBS = ("({}; echo slow) & read go; mkdir $TMPDIR/made; "
            "echo x >> state/alerts.jsonl; echo quick; wait")


class SilentFileServer:
    """A FUSE file system that says hello, and then answers nothing until it is closed."""

    def __init__(self, path):
        need(os.access("/dev/fuse", os.W_OK), "/dev/fuse")
        self.device = open("/dev/fuse", "r+b", buffering=0)
        options = f"fd={self.device.fileno()},rootmode=40000,user_id=0,group_id=0,allow_other"
        assert ctypes.CDLL(None).mount(b"silent", bytes(path), b"fuse", 0, options.encode()) == 0
        unique = struct.unpack_from("IIQ", self.device.read(1 << 20))[2]
        version = struct.pack("II56x", 7, 31)
        self.device.write(struct.pack("IiQ", 16 + len(version), 0, unique) + version)

    def is_asked(self):
        """Reading the request would make its sender wait even through SIGKILL."""
        return bool(select.select([self.device], [], [], 0)[0])


@pytest.fixture
def server(world):
    with tmpfs(world.outside):
        made = SilentFileServer(world.mkdir(world.outside / "share"))
        with made.device:
            yield made


def assert_quick_job_ends_first(process, ledger, release):
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.stdout.readline() == "quick\n"
    release()
    assert (process.communicate(timeout=PATIENCE)[0], process.returncode) == ("slow\n", 123)
    assert ledger.read_text() == ROW


@pytest.mark.users("root")
def test_a_path_on_a_silent_file_server_holds_up_no_other_call(world, server):
    ledger = make_ledger(world)
    script = TWO_JOBS.format(f"mkdir {world.outside}/share/new")
    process = world.start("--timeout", "60s", "--", "sh", "-c", script, stdin=subprocess.PIPE)
    wait_for(server.is_asked, "the supervisor to look the path up")
    assert_quick_job_ends_first(process, ledger, server.device.close)


@pytest.mark.users("root")
def test_a_run_ends_while_the_supervisor_waits_for_a_file_server(world, server):
    make_ledger(world)
    process = world.start("--", "mkdir", world.outside / "share/new")
    wait_for(server.is_asked, "the supervisor to look the path up")
    process.terminate()
    process.communicate(timeout=PATIENCE / 5)
    wait_until_empty(world)


@pytest.mark.users("user")
def test_a_slow_resolver_holds_up_no_other_call(world):
    ledger = make_ledger(world)
    asked, answer = world.outside / "asked", world.outside / "answer"
    world.write(world.outside / "getent", f"""\
        #!/bin/sh
        : > {asked}
        until [ -e {answer} ]; do sleep 0.01; done
        echo 127.0.0.1
        """, 0o755)
    with socket.create_server(("127.0.0.1", 0)) as service:
        port = service.getsockname()[1]
        script = TWO_JOBS.format(f"bash -c ': > /dev/tcp/127.0.0.1/{port}' || exit")
        process = world.start("--network", "listed", "--connect", "db", "--timeout", "60s",
                              "--", "sh", "-c", script, stdin=subprocess.PIPE,
                              env={"PATH": f"{world.outside}:{world.env['PATH']}"})
        wait_for(asked.exists, "the supervisor to look the name up")
        assert_quick_job_ends_first(process, ledger, answer.touch)
