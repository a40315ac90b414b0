"""Moves each test into its own directories, and wider-scoped fixtures into the shared ones."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import pytest
from belljar_hooks.directories import Directories

from .common import Wrapper, hook

FACTORIES = ("tmp_path_factory", "tmpdir_factory")


class Scopes:
    def __init__(self, settings: str) -> None:
        self.directories = Directories(settings)
        self.in_test = False
        self.wide_depth = 0  # How many wider-scoped fixtures are being set up or torn down.
        self.wide_fixtures: set[str] = set()

    def point_variables(self) -> None:
        self.directories.point_variables(own=self.in_test and not self.wide_depth)

    def enter_wide(self) -> None:
        self.wide_depth += 1
        self.point_variables()

    def leave_wide(self) -> None:
        self.wide_depth = max(self.wide_depth - 1, 0)
        self.point_variables()

    @hook(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        fixtures = getattr(item, "fixturenames", ())
        self.directories.renew(link_all=not self.wide_fixtures.isdisjoint(fixtures))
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
            self.directories.link_all()
        self.leave_wide()
        fixturedef.addfinalizer(self.enter_wide)
