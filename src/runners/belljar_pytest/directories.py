"""Gives each test a temporary and a state directory of its own.

Imports and wider-scoped fixtures run in the sandbox's shared directories. A test's directories lie
beneath those. Their paths work until the run ends, since a library may keep one that it first saw.
"""

from __future__ import annotations

import re
import stat
import tempfile
from contextlib import suppress
from typing import Any

import pytest

from .common import Wrapper, hook, real

# What is found by a path that its maker kept, never by name: pytest's, tempfile's, and our own.
UNNAMED = re.compile(r"pytest-of-.*|(tmp|pymp-)[a-z0-9_]{8}(\..*)?|\.t\d+")
FACTORIES = ("tmp_path_factory", "tmpdir_factory")


class Place:
    """One shared directory, and the running test's own."""

    def __init__(self, shared: str) -> None:
        self.shared = shared
        self.own = shared
        self.count = 0
        self.from_imports: list[str] | None = None

    def renew(self) -> None:
        if self.from_imports is None:
            self.from_imports = self.named_entries()
        parent = f"{self.shared}/.t{real.getpid()}"
        if not (self.own.startswith(parent + "/") and self.recycle(parent)):
            self.create(parent)
        self.link(self.from_imports)

    def next_path(self, parent: str) -> str:
        self.count += 1
        return f"{parent}/{self.count}"

    def recycle(self, parent: str) -> bool:
        """Renames the last test's directory if it is as new, and leaves a link to the shared one.

        On a disk that costs a third of making a directory and removing it at the end.
        """
        last = self.own
        with suppress(OSError):
            if real.lstat(last).st_mode == stat.S_IFDIR | 0o700 and not real.listdir(last):
                path = self.next_path(parent)
                real.rename(last, path)
                self.own = path
                real.symlink("..", last)
        return self.own != last

    def create(self, parent: str) -> None:
        while True:
            self.own = self.next_path(parent)
            try:
                real.mkdir(self.own, 0o700)
                return
            except FileExistsError:
                pass
            except FileNotFoundError:
                with suppress(FileExistsError):
                    real.mkdir(self.shared, 0o700)
                real.mkdir(parent, 0o700)

    def named_entries(self) -> list[str]:
        try:
            return [name for name in real.listdir(self.shared) if not UNNAMED.fullmatch(name)]
        except OSError:
            return []

    def link(self, names: list[str]) -> None:
        """Lets the test find shared files under the names that it would know them by."""
        for name in names:
            with suppress(OSError):
                real.symlink(f"{self.shared}/{name}", f"{self.own}/{name}")


class Directories:
    def __init__(self, tmp: str, state: str, variables: list[str]) -> None:
        self.tmp = Place(tmp)
        self.state = Place(state)
        self.shared_values = dict(entry.partition("=")[::2] for entry in variables)
        # Any other value of a variable is the suite's own, and is left alone.
        self.our_values = {tmp, *self.shared_values.values()}
        self.in_test = False
        self.wide_depth = 0  # How many wider-scoped fixtures are being set up or torn down.
        self.wide_fixtures: set[str] = set()

    def point_variables(self) -> None:
        own = self.in_test and not self.wide_depth
        for name, value in self.shared_values.items():
            if real.environ.get(name) in self.our_values:
                if own:
                    value = value.replace(self.tmp.shared, self.tmp.own)
                    value = value.replace(self.state.shared, self.state.own)
                    self.our_values.add(value)
                real.environ[name] = value
        if isinstance(tempfile.tempdir, str) and tempfile.tempdir in self.our_values:
            tempfile.tempdir = self.tmp.own if own else self.tmp.shared
            self.our_values.add(tempfile.tempdir)

    def link_shared_entries(self) -> None:
        for place in self.tmp, self.state:
            place.link(place.named_entries())

    def enter_wide(self) -> None:
        self.wide_depth += 1
        self.point_variables()

    def leave_wide(self) -> None:
        self.wide_depth = max(self.wide_depth - 1, 0)
        self.point_variables()

    @hook(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self.tmp.renew()
        self.state.renew()
        if not self.wide_fixtures.isdisjoint(getattr(item, "fixturenames", ())):
            self.link_shared_entries()
        self.in_test = True
        self.wide_depth = 0
        self.point_variables()

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self) -> Wrapper:
        yield
        self.in_test = False
        self.point_variables()

    @hook(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapper:
        if request.scope == "function":
            yield
            return
        # Finalizers run in reverse, so these two enclose the fixture's teardown.
        fixturedef.addfinalizer(self.leave_wide)
        self.enter_wide()
        outcome = yield
        if fixturedef.argname in FACTORIES:
            # Left to its first use, the root of every tmp_path would lie in one test's TMPDIR.
            with suppress(Exception):
                outcome.get_result().getbasetemp()
        elif self.in_test:
            self.wide_fixtures.add(fixturedef.argname)
            self.link_shared_entries()
        self.leave_wide()
        fixturedef.addfinalizer(self.enter_wide)
