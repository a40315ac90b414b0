"""Tells the supervisor which test runs, and fails a test whose write to a ledger it blocked."""

from __future__ import annotations

from typing import Any

import pytest
from belljar_hooks.common import real
from belljar_hooks.supervisor import announce, complaint, fetch_writes

from .common import Wrapper, hook

COLLECTION = "(collection)"
AFTERWARDS = "(end of the pytest session)"


def fail(report: pytest.TestReport, writes: list[str]) -> None:
    message = complaint(writes)
    add_section = getattr(report.longrepr, "addsection", None)
    if report.failed and add_section:
        add_section("belljar", message)
    elif report.failed:
        report.longrepr = f"{report.longrepr}\n{message}"
    else:
        try:
            raise pytest.fail.Exception(message, pytrace=False)
        except pytest.fail.Exception:
            report.longrepr = pytest.ExceptionInfo.from_current().getrepr(style="value")
    report.outcome = "failed"
    # An xfail mark excuses the test's own failure, not the write.
    vars(report).pop("wasxfail", None)


class Ledger:
    def __init__(self) -> None:
        self.process = real.getpid()
        self.test = ""
        self.unreported: list[str] = []
        self.writes: list[str] = []  # The running test's, in all of its attempts.
        announce(COLLECTION)

    @hook(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        # The outermost name wins, so xdist's controller must leave the naming to its workers.
        if session.config.pluginmanager.has_plugin("dsession"):
            announce("")

    @hook(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        is_file = isinstance(collector, pytest.File)
        if is_file:
            announce(f"(collection of {collector.nodeid})")
        yield
        if is_file:
            announce(COLLECTION)

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        self.test, self.writes, self.unreported = item.nodeid, [], []
        announce(self.test, is_test=True)  # belljar reports earlier writes when the run ends.
        yield

    @hook(hookwrapper=True)
    def pytest_fixture_setup(self, request: Any) -> Wrapper:
        is_shared = request.scope != "function"
        if is_shared:
            self.unreported += announce(self.test)
        yield
        if is_shared:
            self.unreported += announce(self.test, is_test=True)

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Wrapper:
        # pytest-forked runs the test in a child, which hears of writes only under its own name.
        if real.getpid() != self.process:
            announce(item.nodeid, is_test=True)
        yield

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Wrapper:
        report = (yield).get_result()
        # A write by a fixture waits for the call's report, so that the test still runs.
        if report.when != "setup" or not report.passed:
            fresh, self.unreported = self.unreported + fetch_writes(), []
            self.writes += [line for line in fresh if line not in self.writes]
            # A second attempt that writes nothing does not excuse the first.
            if fresh or (self.writes and report.when != "teardown"):
                fail(report, self.writes)

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Wrapper:
        if not session.config.pluginmanager.has_plugin("dsession"):
            announce(AFTERWARDS)
        yield
