"""The hooks for unittest under a plain run."""

import re

import pytest

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user")]

TESTS = """
    import contextlib, io, os, sys, tempfile, unittest

    def write(name):
        with contextlib.suppress(OSError):
            open("state/" + name, "a")

    class It(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            write("set-up")
            open(tempfile.gettempdir() + "/shared", "x").close()

        def test_itself(self): write("itself")
        def test_cleanup(self): self.addCleanup(write, "cleanup")
        def test_skips(self): write("skips"); self.skipTest("")

        @unittest.expectedFailure
        def test_expected(self): write("expected"); self.fail()

        def test_inner(self):
            inner = unittest.FunctionTestCase(lambda: write("inner"))
            assert unittest.TextTestRunner(io.StringIO()).run(inner).wasSuccessful()

        def test_finds_what_was_set_up(self):
            assert os.path.exists(tempfile.gettempdir() + "/shared")
            os.mkdir(os.environ["XDG_STATE_HOME"] + "/x")

        test_finds_it_too = test_finds_what_was_set_up

        def test_sees_nothing_of_the_hooks(self):
            assert os.environ["PYTHONPATH"] == "mine" and sys.customised
            assert not [name for name in os.environ if name.startswith("BELLJAR_")]

    if __name__ == "__main__":
        unittest.main()
"""


@pytest.mark.parametrize("command", ["python3 -m unittest", "python3 test_it.py", "make check"])
def test_a_write_fails_the_test_that_tried_it(world, command):
    world.mkdir("state")
    world.policy('[paths]\nprotect = ["state/"]\n[run]\nper_test = true')
    world.write("test_it.py", TESTS)
    world.write("mine/sitecustomize.py", "import sys; sys.customised = True")
    world.write("Makefile", b"check:\n\tpython3 -m unittest discover\n")
    result, report = world.report("run", "--", "env", "PYTHONPATH=mine", *command.split())
    guilty = ["cleanup", "expected", "inner", "itself", "skips"]
    assert re.findall(r"^(?:FAIL|ERROR): test_(\w+)", result.stderr, re.MULTILINE) == guilty, result
    charged = {entry["path"].rpartition("/")[2]: entry["test"].rpartition(".It.test_")[2]
               for entry in report["blocked"] if entry["ledger"]}
    assert charged == {"set-up": "(set-up of test_it.It)", **{name: name for name in guilty}}
    assert result.returncode == 123


def test_each_follows_discovery_and_skips_that_are_not_a_tests_own(world):
    world.write("tests/test_a.py", """
        import doctest, unittest

        class Base(unittest.TestCase):
            def test_it(self):
                '''
                >>> 1
                1
                '''

        class Absent(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise unittest.SkipTest()
            def test_it(self): pass

        def load_tests(loader, tests, pattern):
            return unittest.TestSuite([tests, doctest.DocTestSuite(__name__)])
    """)
    world.write("tests/test_b.py", """
        import os, unittest
        from test_a import Base

        class Bad(unittest.TestCase):
            def test_leaves(self): os._exit(0)
            def test_part(self):
                with self.subTest(): self.fail()
    """)
    command = "each", "--", "python3", "-m", "unittest", "discover", "-s", "tests"
    _, report = world.report(*command)
    assert sorted((test["name"], test["outcome"]) for test in report["tests"]) == [
        ("test_a.Absent.test_it", "skipped"), *[("test_a.Base.test_it", "passed")] * 3,
        ("test_b.Bad.test_leaves", "failed"), ("test_b.Bad.test_part", "failed")]

    world.write("tests/test_c.py", "import no_such_module")
    result = world.run(*command)
    assert result.returncode == 125 and "no_such_module" in result.stderr
