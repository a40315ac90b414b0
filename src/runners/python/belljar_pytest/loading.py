"""Starts the parts of the plugin that belljar asked for. hooks.cpp is the other side.

BELLJAR_PYTEST asks for per-test directories and ledger checks, and holds the directories' settings.
BELLJAR_SESSION names the directory through which a verb steers the run.
"""

from __future__ import annotations

import os
import sys
from typing import Any, Sequence

import pytest
from belljar_hooks.common import note_foreign_modules, take_entry, take_variables
from belljar_hooks.schedule import Schedule
from belljar_hooks.supervisor import supervised

from .common import Wrapper, hook
from .directories import Scopes
from .ledger import Ledger

ARCHIVE = os.path.dirname(os.path.dirname(__file__))


class Traces:
    """Hides what loaded the plugin from the suite, and so from any pytest that a test starts."""

    def __init__(self) -> None:
        self.variables = take_variables()
        self.variables.update(take_entry("PYTHONPATH", ARCHIVE, os.pathsep))
        self.variables.update(take_entry("PYTEST_PLUGINS", __package__, ","))
        self.search_path = list(sys.path)
        sys.path[:] = [entry for entry in sys.path if entry != ARCHIVE]

    def restore(self) -> None:
        """For a program that calls pytest.main() again."""
        os.environ.update(self.variables)
        if ARCHIVE not in sys.path:
            sys.path.append(ARCHIVE)

    def pytest_sessionfinish(self) -> None:
        note_foreign_modules(self.variables)

    @hook(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: Sequence[Any]) -> None:
        # Workers get the sys.path of the time when xdist was imported. If a conftest.py did that,
        # it lacks the archive.
        frozen = getattr(sys.modules.get("xdist.plugin"), "_sys_path", [])
        if ARCHIVE not in frozen:
            frozen.append(ARCHIVE)
        for spec in specs:
            if spec.popen:
                spec.env.update({name: value for name, value in self.variables.items()
                                 if name != "PYTHONPATH"})


def start(config: pytest.Config) -> None:
    traces = Traces()
    config.add_cleanup(traces.restore)
    parts: list[object] = [traces]
    share_directories = False
    if exchange := traces.variables.get("BELLJAR_SESSION"):
        from . import session
        schedule = Schedule(exchange)
        share_directories = schedule.share_directories
        parts += session.parts(schedule, traces.variables, traces.search_path)
    if settings := traces.variables.get("BELLJAR_PYTEST"):
        if not share_directories:
            parts.append(Scopes(settings))
        if supervised():
            parts.append(Ledger(traces.variables["BELLJAR_PROJECT"]))
    for part in parts:
        config.pluginmanager.register(part, f"belljar-{type(part).__name__.lower()}")


@hook(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Wrapper:
    start(early_config)
    yield
