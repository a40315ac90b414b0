"""Runs the tests that a verb chose, in its order, and logs what became of them.

The files in the exchange directory are records that each end in NUL:
  schedule  from belljar: KEY=VALUE
  only      from belljar: the names of the tests to run
  log       to belljar: a letter and a text. B a test begins, E it ends, F it failed, S it was
            skipped; listing.py has the rest
"""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

import pytest

from .common import Wrapper, encode, hook, real


def records(path: Path) -> list[bytes]:
    return path.read_bytes().split(b"\0")[:-1]


class Schedule:
    def __init__(self, exchange: str) -> None:
        keys = dict(record.decode().split("=") for record in records(Path(exchange, "schedule")))
        self.listing = keys["order"] == "list"
        self.order = keys["order"]
        self.seed = keys["seed"]
        self.workers = int(keys["workers"])
        self.share_directories = keys["share_directories"] == "1"
        only = Path(exchange, "only")
        self.only = records(only) if only.exists() else None
        self.log_path = f"{exchange}/log"

    def log(self, *entries: str) -> None:
        # Opened each time, because a test may close every descriptor.
        descriptor = real.open(self.log_path, os.O_WRONLY | os.O_APPEND)
        data = b"".join(encode(entry) + b"\0" for entry in entries)
        while data:
            data = data[real.write(descriptor, data):]
        real.close(descriptor)

    def shuffle_key(self, item: pytest.Item) -> list[bytes]:
        """Keeps modules and classes together, so that their fixtures are still set up once."""
        return [hashlib.sha256(encode(f"{self.seed} {node.nodeid}")).digest()
                for node in item.listchain()]

    def arrange(self, items: list[pytest.Item]) -> list[pytest.Item]:
        if self.only is not None:
            places = {name: place for place, name in enumerate(self.only)}
            items = [item for item in items if encode(item.nodeid) in places]
            if self.order == "as_selected":
                return sorted(items, key=lambda item: places[encode(item.nodeid)])
        if self.order == "shuffled":
            return sorted(items, key=self.shuffle_key)
        return items[::-1] if self.order == "reversed" else items


class Steering:
    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        if hasattr(config.option, "numprocesses"):
            vars(config.option).update(numprocesses=0, dist="no", distload=False, tx=[])
        yield

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> Wrapper:
        # Later than pytest_collection_modifyitems, so no other plugin reorders them again.
        session.items[:] = self.schedule.arrange(session.items)
        yield

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.schedule.log("B" + nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        is_subtest = hasattr(report, "context")
        if report.failed:
            self.schedule.log("F" + report.nodeid)
        elif report.skipped and not is_subtest:
            self.schedule.log("S" + report.nodeid)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.schedule.log("E" + nodeid)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        # A make target may run several pytests, and the chosen tests may all be another's.
        if self.schedule.only is not None and exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK


def parts(schedule: Schedule, variables: dict[str, str], search_path: list[str]) -> list[object]:
    """The plugins that carry out `schedule`. The other arguments would load this plugin again."""
    made: list[object] = []
    if schedule.listing:
        from .listing import Listing
        made.append(Listing(schedule.log))
    elif schedule.workers > 1:
        from .workers import take_role
        made.append(take_role(schedule.workers, variables, search_path))
    return [Steering(schedule), *made]
