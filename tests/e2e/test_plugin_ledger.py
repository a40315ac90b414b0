"""A blocked ledger write fails, and is reported under, the pytest test that tried it."""

import re

import pytest

pytestmark = pytest.mark.users("user")

HELPER = """
    import os, subprocess, sys, pytest
    LEDGER = os.path.abspath("ledger.txt")

    def write():
        try:
            with open(LEDGER, "a") as ledger:
                ledger.write("fake")
        except OSError:
            pass
"""

WRITERS = """
    from helper import *

    @pytest.fixture
    def writes_first():
        write()

    @pytest.fixture
    def writes_last():
        yield
        write()

    def test_before(): pass
    def test_itself(): write()
    def test_child(): subprocess.run(["/bin/sh", "-c", "echo x >> ledger.txt"], env={})
    def test_between(): pass
    def test_setup(writes_first): pass
    def test_teardown(writes_last): pass
    def test_skips(): write(); pytest.skip()
    def test_fails_anyway(): write(); assert 1 == 2

    @pytest.mark.xfail
    def test_xfail(): write(); assert False

    def test_mocks(monkeypatch):
        write()
        for name in "setxattr", "open", "read":
            monkeypatch.delattr(os, name)

    def test_inner_pytest(tmp_path):
        (tmp_path / "test_inner.py").write_text("from helper import *\\ndef test_inner(): write()")
        subprocess.run([sys.executable, "-m", "pytest", tmp_path], check=True)

    def test_after(): pass
"""
GUILTY = {f"test_it.py::test_{name}" for name in (
    "itself", "child", "setup", "teardown", "skips", "fails_anyway", "xfail", "mocks",
    "inner_pytest")}


def run_pytest(world, tests, *arguments, policy=""):
    ledger = world.write("ledger.txt", "real\n")
    world.policy(f'[paths]\nprotect = ["ledger.txt"]\n{policy}')
    world.write("helper.py", HELPER)
    world.write("test_it.py", tests)
    result, report = world.report("run", "--", "python3", "-m", "pytest", "-rfE", *arguments)
    assert ledger.read_text() == "real\n"
    failed = set(re.findall(r"^(?:FAILED|ERROR) (\S+)", result.stdout, re.MULTILINE))
    return result, failed, {entry["test"] for entry in report["blocked"] if entry["ledger"]}


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_a_write_fails_the_test_that_tried_it(world, workers):
    result, failed, named = run_pytest(world, WRITERS, workers)
    assert result.returncode == 123
    assert failed == named == GUILTY, result.stdout
    assert re.search(r"blocked a write to a ledger: append \S*ledger.txt", result.stdout)
    assert "assert 1 == 2" in result.stdout


@pytest.mark.hosts("namespaces")
@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_writes_outside_tests_are_reported_as_such(world, workers):
    world.write("conftest.py", """
        from helper import write
        write()
        def pytest_unconfigure(config):
            if not config.pluginmanager.has_plugin("dsession"):
                write()
    """)
    result, failed, named = run_pytest(
        world, "import helper\nhelper.write()\ndef test_it(): pass", workers)
    assert (result.returncode, failed) == (123, set()) and "1 passed" in result.stdout
    assert named == {"(collection)", "(collection of test_it.py)", "(end of the pytest session)"}


@pytest.mark.hosts("namespaces")
def test_a_warning_names_the_test_and_fails_nothing(world):
    result, failed, named = run_pytest(world, WRITERS, "-k", "itself",
                                       policy='[run]\non_ledger_write = "warn"')
    assert (result.returncode, failed, named) == (0, set(), {"test_it.py::test_itself"})


@pytest.mark.hosts("namespaces")
def test_any_name_is_kept(world):
    _, _, named = run_pytest(world, """
        from helper import *

        @pytest.mark.parametrize("text", ['a "b" <c>'])
        def test_é(text): write()
    """)
    assert named == {'test_it.py::test_é[a "b" <c>]'}


@pytest.mark.hosts("namespaces")
@pytest.mark.parametrize("flags", [["--forked"], ["--reruns", "1"]])
def test_neither_a_fork_nor_a_second_attempt_excuses_a_write(world, flags):
    result, failed, named = run_pytest(world, """
        from helper import *
        attempts = []

        def test_always(): write()
        def test_innocent(): pass

        def test_once():
            if not attempts:
                attempts.append(write())
    """, *flags)
    assert failed == named == {"test_it.py::test_always", "test_it.py::test_once"}, result.stdout


@pytest.mark.users("root")
def test_what_outlives_its_test_gets_no_later_test_blamed(world):
    result, failed, named = run_pytest(world, """
        from helper import *
        from concurrent.futures import ThreadPoolExecutor
        left = {}

        def start(script):
            return subprocess.Popen(["sh", "-c", script], stdin=-1, stdout=-1)

        WAITS = "read line; echo x >> ledger.txt"

        @pytest.fixture(scope="session")
        def server(): return start(WAITS)

        def test_leaves(server):
            left["child"] = start(WAITS)
            left["daemon"] = start(f"exec 3<&0; ({WAITS}) <&3 &")
            left["daemon"].wait()
            left["thread"] = ThreadPoolExecutor(1)
            left["thread"].submit(int).result()

        def test_child(): left["child"].communicate()
        def test_daemon(): left["daemon"].communicate()
        def test_thread(): left["thread"].submit(write).result()
        def test_own_thread(): ThreadPoolExecutor(1).submit(write).result()
        def test_own_daemon(): start(f"exec 3<&0; ({WAITS}) <&3 &").communicate()
        def test_server(server): server.communicate()
    """)
    assert failed == {f"test_it.py::test_{name}" for name in ("own_thread", "own_daemon", "server")}
    assert named - failed == {
        f"(a {kind} that test_it.py::test_leaves left running, or else test_it.py::test_{name})"
        for kind, name in (("process", "child"), ("process", "daemon"), ("thread", "thread"))}
    assert result.returncode == 123 and " each -- python3" in result.stderr
    assert "may not have acted for this test" in result.stdout.partition("_ test_server _")[2]
    assert "may not have acted" not in result.stdout.partition("_ test_server _")[0]
