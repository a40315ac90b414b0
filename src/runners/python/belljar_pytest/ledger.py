"""Tells the supervisor which test runs, and fails a test whose write to a ledger it blocked."""

from __future__ import annotations

import functools
import inspect
import os
from typing import Any, Callable

import pytest
from belljar_hooks import supervisor
from belljar_hooks.common import real
from belljar_hooks.supervisor import Label, announce, complaint, fetch_writes, tell_skipped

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
            raised = pytest.ExceptionInfo.from_current()
        shown: Any = raised.getrepr(style="value")
        # What --tb=line and the short summary print.
        shown.reprcrash = crash = raised.getrepr(style="line").reprcrash
        vars(crash).update(path=report.location[0], lineno=(report.location[1] or 0) + 1)
        report.longrepr = shown
    report.outcome = "failed"
    # An xfail mark excuses the test's own failure, not the write.
    vars(report).pop("wasxfail", None)


class Ledger:
    def __init__(self, project: str) -> None:
        self.process = real.getpid()
        self.from_project = functools.lru_cache(None)(
            lambda path: os.path.relpath(os.path.realpath(path), project))
        self.test = Label("")
        self.in_call = False  # A report that is made now is a subtest's.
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
            file = self.from_project(collector.path)
            announce(Label(f"(collection of {file})", file,
                           former=f"(collection of {collector.nodeid})"))
        yield
        if is_file:
            announce(COLLECTION)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        # Tests may fake the file system.
        for path in {item.path for item in session.items}:
            self.from_project(path)

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        # A node id starts from pytest's root directory, which depends on the command.
        file = self.from_project(item.path)
        defined_in, line, _ = item.location  # An inherited test is defined elsewhere.
        is_here = line is not None and defined_in.endswith(item.path.name)
        self.test = Label(file + "".join(item.nodeid.partition("::")[1:]), file,
                          (line or 0) + 1 if is_here else 0, item.nodeid, is_test=True)
        self.writes, self.unreported = [], []
        announce(self.test)  # belljar reports earlier writes when the run ends.
        yield

    def enter(self, label: Label) -> None:
        self.unreported += announce(label)

    @hook(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapper:
        if request.scope == "function":
            yield
            return
        code = getattr(inspect.unwrap(fixturedef.func), "__code__", None)
        file = self.from_project(code.co_filename) if code else ""
        # Where a plugin is installed differs between machines.
        is_ours = file and not file.startswith("../") and "-packages/" not in file
        label = Label(f"(fixture {fixturedef.argname}{f' of {file}' if is_ours else ''})",
                      *((file, code.co_firstlineno) if code and is_ours else ("", 0)))

        def enter() -> None:
            outer.append(supervisor.present)
            self.enter(label._replace(former=supervisor.present.former))

        outer: list[Label] = []
        # Finalizers run in reverse, so these two enclose the fixture's teardown.
        fixturedef.addfinalizer(lambda: self.enter(outer.pop()))
        enter()
        yield
        self.enter(outer.pop())
        fixturedef.addfinalizer(enter)

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self) -> Wrapper:
        # pytest-forked runs the test in a child, which hears of writes only under its own name.
        if real.getpid() != self.process:
            announce(self.test)
        yield

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_call(self) -> Wrapper:
        self.in_call = True
        yield
        self.in_call = False

    def pytest_configure(self, config: pytest.Config) -> None:
        """What was blocked before a subtest began is its test's. No hook tells of that moment."""
        def noting(start: Callable[..., Any]) -> Callable[..., Any]:
            @functools.wraps(start)
            def start_subtest(*values: Any, **named: Any) -> Any:
                self.unreported += fetch_writes()
                return start(*values, **named)
            return start_subtest

        if hasattr(pytest, "Subtests"):
            from unittest import TestCase
            patch = pytest.MonkeyPatch()
            config.add_cleanup(patch.undo)
            for owner, name in (pytest.Subtests, "test"), (TestCase, "subTest"):
                patch.setattr(owner, name, noting(getattr(owner, name)))

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Wrapper:
        report = (yield).get_result()
        if report.skipped:
            tell_skipped(self.test)
        if self.in_call:
            if fresh := fetch_writes():
                self.writes += [line for line in fresh if line not in self.writes]
                fail(report, fresh)
        # A write by a fixture waits for the call's report, so that the test still runs.
        elif report.when != "setup" or not report.passed:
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
