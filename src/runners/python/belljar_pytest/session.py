"""Runs the tests that a verb chose, in its order, and logs what became of them."""

from __future__ import annotations

import pytest
from belljar_hooks.schedule import Schedule

from .common import Wrapper, hook


class Steering:
    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        if self.schedule.workers > 0 and hasattr(config.option, "numprocesses"):
            vars(config.option).update(numprocesses=0, dist="no", distload=False, tx=[])
        yield

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> Wrapper:
        # Later than pytest_collection_modifyitems, so no other plugin reorders them again.
        session.items[:] = self.schedule.arrange(
            session.items, lambda item: item.nodeid,
            lambda item: [node.nodeid for node in item.listchain()])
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
