"""Runs the tests in several processes at once, with no other plugin.

The pytest that the command started only conducts. Each worker is a new pytest that collects for
itself, as xdist's do, and waits before each of its tests until all the others are ready too.
"""

from __future__ import annotations

import os
import select
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress

import pytest
from belljar_hooks.common import real
from belljar_hooks.supervisor import announce

from .common import Wrapper, hook

SEAT = "BELLJAR_PYTEST_WORKER"


class Worker:
    def __init__(self, seat: str, count: int) -> None:
        self.index, self.baton = map(int, seat.split())
        self.count = count
        os.set_inheritable(self.baton, False)

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        if config.option.basetemp:  # pytest empties it at first use.
            os.makedirs(config.option.basetemp, exist_ok=True)
            config.option.basetemp = os.path.join(config.option.basetemp, f"worker{self.index}")
        yield

    @hook(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        session.items[:] = session.items[self.index::self.count]

    @hook(tryfirst=True)
    def pytest_runtest_protocol(self) -> None:
        with suppress(OSError):
            real.write(self.baton, b".")
            real.read(self.baton, 1)


class Child:
    """The conductor's side of one worker."""

    def __init__(self, index: int, command: list[str], variables: dict[str, str]) -> None:
        self.baton, theirs = socket.socketpair()
        self.output = tempfile.TemporaryFile()
        with theirs:
            self.process = subprocess.Popen(
                command, env={**os.environ, **variables, SEAT: f"{index} {theirs.fileno()}"},
                pass_fds=[theirs.fileno()], stdout=self.output, stderr=subprocess.STDOUT)

    def wait_until_ready(self) -> bool:
        """False once it has ended. A process that it forked may still hold the socket then."""
        while not select.select([self.baton], [], [], 0.2)[0]:
            if self.process.poll() is not None:
                return False
        with suppress(OSError):
            return bool(self.baton.recv(1))
        return False

    def release(self) -> None:
        with suppress(OSError):
            self.baton.send(b".")

    def finish(self) -> int:
        status = self.process.wait()
        with self.baton, self.output:
            self.output.seek(0)
            sys.stdout.buffer.writelines(self.output)
        return status if status >= 0 else pytest.ExitCode.TESTS_FAILED


class Conductor:
    def __init__(self, count: int, variables: dict[str, str], search_path: list[str]) -> None:
        self.count = count
        self.variables = variables
        self.program = f"import sys; sys.path[:] = {search_path!r}; import pytest; " \
                       "sys.exit(pytest.main())"

    @hook(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> int:
        announce("")  # The outermost name wins, and the workers know better.
        command = [sys.executable, "-c", self.program, *map(str, config.invocation_params.args)]
        children = [Child(index, command, self.variables) for index in range(self.count)]
        running = children
        while running := [child for child in running if child.wait_until_ready()]:
            for child in running:
                child.release()
        statuses = [child.finish() for child in children]
        idle = pytest.ExitCode.NO_TESTS_COLLECTED
        return max((status for status in statuses if status != idle), default=idle)


def take_role(count: int, variables: dict[str, str], search_path: list[str]) -> object:
    seat = os.environ.pop(SEAT, None)
    return Worker(seat, count) if seat else Conductor(count, variables, search_path)
