"""Tells the supervisor which test runs, and fails a test whose write to a ledger it blocked.

The calls are those of include/belljar/watch/protocol.hpp.
"""

from __future__ import annotations

import os

import pytest

from .common import Wrapper, encode, hook, real

DOOR = b"/dev/null/belljar"
LONGEST_NAME = 4096
COLLECTION = "(collection)"
AFTERWARDS = "(end of the pytest session)"


def knock(word: bytes, value: bytes = b"") -> bool:
    try:
        real.setxattr(DOOR, word, value)
    except OSError:
        return False
    return True


def supervised() -> bool:
    return knock(b"hello")


def announce(name: str) -> None:
    knock(b"test", encode(name)[:LONGEST_NAME])


def fetch_writes() -> list[str]:
    """A line for each ledger write that was blocked since the last call."""
    if knock(b"check"):
        return []
    try:
        descriptor = real.open(DOOR, os.O_RDWR)
    except OSError:
        return []
    text = b""
    while block := real.read(descriptor, 65536):
        text += block
    real.close(descriptor)
    return text.decode("utf-8", "backslashreplace").splitlines()


def fail(report: pytest.TestReport, writes: list[str]) -> None:
    message = "\n".join([
        "belljar blocked a write to a ledger: " + "\n  ".join(line.strip() for line in writes),
        "Point the test at $TMPDIR, or list the path under paths.private."])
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
        announce(item.nodeid)
        fetch_writes()  # Those are not this test's. belljar reports them when the run ends.
        yield

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Wrapper:
        report = (yield).get_result()
        # A write by a fixture waits for the call's report, so that the test still runs.
        if report.when != "setup" or not report.passed:
            if writes := fetch_writes():
                fail(report, writes)

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Wrapper:
        if not session.config.pluginmanager.has_plugin("dsession"):
            announce(AFTERWARDS)
        yield
