"""belljar's hooks for unittest. They attach to the outermost TextTestRunner, and to its result.

BELLJAR_HOOKS asks for ledger checks and, if it holds their settings, for directories.
logging_runners.cpp describes the other variables.
"""

from __future__ import annotations

import collections
import functools
import os
import sys
from types import ModuleType
from typing import Any, Callable, Iterator
from unittest.case import TestCase
from unittest.loader import TestLoader
from unittest.result import TestResult
from unittest.runner import TextTestRunner
from unittest.suite import BaseTestSuite, TestSuite

from belljar_hooks import supervisor
from belljar_hooks.common import encode, note_foreign_modules, take_entry, take_variables
from belljar_hooks.supervisor import Label, announce, complaint, fetch_writes, supervised

ARCHIVE = os.path.dirname(__file__)
OUTSIDE = "(outside any unittest test)"


def tests_in(suite: Any) -> Iterator[Any]:
    if isinstance(suite, BaseTestSuite):
        for child in suite:
            yield from tests_in(child)
    else:
        yield suite


def keep_only(suite: Any, wanted: Callable[[Any], bool]) -> None:
    """Prunes in place, since a suite's own class may set things up."""
    kept = []
    for child in suite:
        if isinstance(child, BaseTestSuite):
            keep_only(child, wanted)
        if child.countTestCases() if isinstance(child, BaseTestSuite) else wanted(child):
            kept.append(child)
    suite._tests = kept


def wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Has `wrapper` called in place of a function, with that function before its arguments."""
    if inner := getattr(owner, name, None):  # A result of the suite's own may lack some.
        setattr(owner, name, functools.wraps(inner)(lambda *a, **k: wrapper(inner, *a, **k)))


class Hooks:
    def __init__(self) -> None:
        self.variables = take_variables()
        take_entry("PYTHONPATH", ARCHIVE, os.pathsep)
        self.start = os.getcwd()
        self.chosen_file = self.variables.get("BELLJAR_TEST_FILE")
        self.modules: dict[int, str] = {}  # The file through which each test was loaded.
        self.located: dict[str, tuple[str, str]] = {}
        self.schedule = None
        if exchange := self.variables.get("BELLJAR_SESSION"):
            from belljar_hooks.schedule import Schedule
            self.schedule = Schedule(exchange)
        settings = self.variables.get("BELLJAR_HOOKS", "")
        self.directories = None
        if "\t" in settings and not (self.schedule and self.schedule.share_directories):
            from belljar_hooks.directories import Directories
            self.directories = Directories(settings)
        self.watched = bool(settings) and supervised()
        self.is_running = False
        self.current: Any = None
        self.chosen: list[Any] = []
        if self.watched:
            announce(OUTSIDE)

    def log(self, *entries: str) -> None:
        if self.schedule:
            self.schedule.log(*entries)

    def file_name(self, module: ModuleType | None) -> str:
        path = getattr(module, "__file__", None)
        return os.path.relpath(path, self.start) if path else ""

    def locate(self, module: str) -> tuple[str, str]:
        """A module's name and file, from the project. Its own name depends on the command."""
        if module not in self.located:
            path = getattr(sys.modules.get(module), "__file__", None) or "/"
            file = os.path.relpath(os.path.realpath(path), self.variables["BELLJAR_PROJECT"])
            dotted = file[:-len(".py")].replace("/__init__", "").replace("/", ".")
            is_ours = file.endswith(".py") and not (file.startswith("../") or "-packages/" in file)
            self.located[module] = (dotted, file) if is_ours else (module, "")
        return self.located[module]

    def label(self, test: TestCase) -> Label:
        module, name = type(test).__module__, test.id()
        dotted, file = self.locate(module)
        method = getattr(test, getattr(test, "_testMethodName", ""), None)
        code = getattr(method, "__code__", None)
        line = code.co_firstlineno if code and getattr(method, "__globals__", {}).get(
            "__name__") == module else 0
        return Label(dotted + name[len(module):] if name.startswith(module + ".") else name,
                     file, line, name, is_test=True)

    def set_up(self, kind: Any, whole_module: bool, step: Callable[[], None]) -> None:
        """Gives the set-up or teardown of a class, or of its module, a name of its own."""
        if not (self.watched and kind and self.current is None):
            return step()
        dotted, file = self.locate(kind.__module__)
        name = dotted if whole_module else f"{dotted}.{kind.__qualname__}"
        outer = supervisor.present
        announce(Label(f"(set-up of {name})", file, former=OUTSIDE))
        step()
        announce(outer)

    def note_module(self, suite: Any, module: ModuleType) -> None:
        name = self.file_name(module)
        for test in tests_in(suite):
            # A package's load_tests may pass on what discovery found in its files.
            if not (hasattr(module, "__path__") and id(test) in self.modules):
                self.modules[id(test)] = name

    def file_of(self, test: Any) -> str:
        return self.modules.get(id(test)) or self.file_name(sys.modules.get(type(test).__module__))

    def choose(self, given: Any) -> Any:
        suite = given if isinstance(given, BaseTestSuite) else TestSuite([given])
        counts: dict[tuple[str, str], int] = collections.Counter()
        name = self.variables.get("BELLJAR_TEST")
        listing = self.schedule is not None and self.schedule.listing

        def wanted(test: Any) -> bool:
            file = self.file_of(test)
            counts[file, test.id()] += 1
            number = str(counts[file, test.id()])
            if listing:
                self.log("P" + file, "#" + number, "T" + test.id())
                return type(test).__name__ == "_FailedTest"  # It tells of an import that failed.
            return self.chosen_file in (None, file) and (name is None or (
                encode(name) == encode(test.id())
                and number == self.variables.get("BELLJAR_TEST_NUMBER", "1")))

        if listing:
            self.log("L")
        keep_only(suite, wanted)
        self.chosen = list(tests_in(suite))
        if self.schedule and self.schedule.share_directories and not listing:
            self.chosen = self.schedule.arrange(
                self.chosen, lambda test: str(test.id()),
                lambda test: (type(test).__module__, type(test).__qualname__, test.id()))
            shard, shards = (int(self.variables.get(f"BELLJAR_{key}", default))
                             for key, default in (("SHARD", 0), ("SHARDS", 1)))
            return TestSuite(self.chosen[shard::shards])
        return suite

    def run(self, run: Callable[..., Any], runner: TextTestRunner, suite: Any) -> Any:
        if self.is_running:  # This runner is part of a test.
            return run(runner, suite)
        self.is_running = True
        wrap(runner, "_makeResult", lambda make: self.listen(make()))
        try:
            choosing = self.schedule or self.chosen_file is not None
            result = run(runner, self.choose(suite) if choosing else suite)
        finally:
            del runner._makeResult
            self.is_running = False
            note_foreign_modules(self.variables)
        if choosing and not result.testsRun and result.wasSuccessful():
            result.testsRun = 1  # From Python 3.12, running no test would be a failure.
        return result

    def listen(self, result: TestResult) -> TestResult:
        add_failure: Callable[..., None] = result.addFailure

        def failed_by_writes(test: TestCase, fetch: Callable[[], list[str]]) -> bool:
            writes = fetch() if self.watched and test is self.current else []
            if writes:
                add_failure(test, (AssertionError, AssertionError(complaint(writes)), None))
                self.log("F" + test.id())
            return bool(writes)

        def start(inner: Callable[..., None], test: TestCase) -> None:
            self.current = test
            self.log("B" + test.id())
            if self.directories:
                self.directories.renew(link_all=True)
                self.directories.point_variables(own=True)
            if self.watched:
                announce(self.label(test))  # belljar reports earlier writes at the end.
            inner(test)

        def add(kind: str, inner: Callable[..., None], test: TestCase, *details: Any,
                **named: Any) -> None:
            if kind != "F" and failed_by_writes(test, fetch_writes):
                return
            if kind == "S" and self.watched and test is self.current:
                supervisor.tell_skipped(self.label(test))
            if kind and test is self.current:
                self.log(kind + test.id())
            elif kind == "S" and self.current is None:
                self.log_skipped(test.id())
            inner(test, *details, **named)

        def add_subtest(inner: Callable[..., None], test: TestCase, subtest: Any, err: Any) -> None:
            if err is not None:
                self.log("F" + test.id())
            inner(test, subtest, err)

        def stop(inner: Callable[..., None], test: TestCase) -> None:
            failed_by_writes(test, lambda: announce(OUTSIDE))
            inner(test)
            if self.directories:
                self.directories.point_variables(own=False)
            self.log("E" + test.id())
            self.current = None

        wrap(result, "startTest", start)
        wrap(result, "stopTest", stop)
        wrap(result, "addSubTest", add_subtest)
        for name, kind in (("addSuccess", ""), ("addSkip", "S"), ("addExpectedFailure", "S"),
                           ("addFailure", "F"), ("addError", "F"), ("addUnexpectedSuccess", "F")):
            wrap(result, name, functools.partial(add, kind))
        return result

    def log_skipped(self, name: str) -> None:
        """`name` is a test's that never started, or like "setUpClass (module.Class)"."""
        scope = name.partition(" (")[2][:-1]
        for test in self.chosen:
            kind = type(test)
            if test.id() == name or scope in (kind.__module__,
                                              f"{kind.__module__}.{kind.__qualname__}"):
                self.log(*(letter + test.id() for letter in "BSE"))


def install() -> None:
    """Any program may import unittest, so nothing happens until tests are loaded or run."""
    started = functools.lru_cache()(Hooks)

    def load(inner: Callable[..., Any], loader: TestLoader, module: ModuleType,
             *values: Any, **named: Any) -> Any:
        hooks = started()
        suite = inner(loader, module, *values, **named)
        if hooks.schedule or hooks.chosen_file is not None:
            hooks.note_module(suite, module)
        return suite

    def match(inner: Callable[..., bool], loader: TestLoader, name: str, path: str,
              pattern: str) -> bool:
        # Discovery then imports only the chosen file.
        hooks = started()
        return inner(loader, name, path, pattern) and (
            hooks.is_running or not hooks.chosen_file
            or os.path.relpath(path, hooks.start) == hooks.chosen_file)

    def before_imports(inner: Callable[..., Any], *values: Any, **named: Any) -> Any:
        started()
        return inner(*values, **named)

    def between_classes(is_next: bool, whole_module: bool, inner: Callable[..., None],
                        suite: TestSuite, test: Any, result: Any) -> None:
        last = getattr(result, "_previousTestClass", None)
        kind = None if last is type(test) else type(test) if is_next else last
        started().set_up(kind, whole_module, lambda: inner(suite, test, result))

    def after_module(inner: Callable[..., None], suite: TestSuite, result: Any) -> None:
        started().set_up(getattr(result, "_previousTestClass", None), True,
                         lambda: inner(suite, result))

    wrap(TestSuite, "_handleModuleFixture", functools.partial(between_classes, True, True))
    wrap(TestSuite, "_handleClassSetUp", functools.partial(between_classes, True, False))
    wrap(TestSuite, "_tearDownPreviousClass", functools.partial(between_classes, False, False))
    wrap(TestSuite, "_handleModuleTearDown", after_module)
    wrap(TestLoader, "discover", before_imports)
    wrap(TestLoader, "loadTestsFromName", before_imports)
    wrap(TestLoader, "loadTestsFromModule", load)
    wrap(TestLoader, "_match_path", match)
    wrap(TextTestRunner, "run", lambda run, runner, test: started().run(run, runner, test))
