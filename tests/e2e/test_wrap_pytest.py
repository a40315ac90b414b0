"""run.wrap_pytest, with the wheel installed in a virtualenv that is not on PATH."""

import os

import pytest

from packages import pip_install

pytest_plugins = ["packages"]
pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user")]

POLICY = '[paths]\nprotect = ["ledger"]\n[run]\nwrap_pytest = true\n'
TESTS = """
    import contextlib, os

    def test_writes():
        with contextlib.suppress(OSError), open(os.path.dirname(__file__) + "/ledger", "a") as file:
            file.write("fake")

    def test_is_inside():
        assert "STRAY" not in os.environ

    def test_fails():
        answer = 42
        assert not answer
    """


@pytest.fixture(scope="module")
def python(packages, stage):
    pip_install("pip install *.whl", stage / "venv", packages)
    return stage / "venv/bin/python"


@pytest.fixture(autouse=True)
def ledger(world):
    world.env.update(PATH="/usr/bin:/bin", STRAY="yes")
    world.policy(POLICY)
    world.write("pytest.ini", "[pytest]\n")
    world.write("test_it.py", TESTS)
    return world.write("ledger", "real")


def check_caught(result, ledger, status=123):
    assert result.returncode == status, result.stdout + result.stderr
    assert result.stderr.count("test_writes") == 1, result.stderr
    assert ledger.read_text() == "real"


@pytest.mark.hosts("namespaces", "docker")
@pytest.mark.users("root", "user")
def test_a_plain_pytest_is_caught(world, python, ledger):
    world.write("conftest.py", 'import os\nassert "STRAY" not in os.environ\n')
    check_caught(world.bare(*world.launcher()[:-1], python, "-m", "pytest"), ledger)


def test_so_is_one_that_make_or_a_script_starts(world, python, ledger):
    world.write("bin/pytest", f"#!{python}\nimport pytest\nexit(pytest.console_main())\n", 0o755)
    world.write("Makefile", "test:\n\t@cd bin && ./pytest .. -n 1\n")
    check_caught(world.bare("make", "test"), ledger, status=2)
    world.write("bin/belljar-tests", f"""\
        #!{python}
        import os, sys, pytest
        os.chdir("bin")
        sys.exit(pytest.main([".."]))
        """, 0o755)
    check_caught(world.bare("bin/belljar-tests"), ledger)


def test_so_is_one_that_starts_outside_the_project(world, python, ledger):
    test = world.project / "test_it.py::test_writes"
    check_caught(world.bare(python, "-m", "pytest", test, cwd=world.outside), ledger)


@pytest.mark.parametrize("arguments", [["-c", "project/pytest.ini"], ["--rootdir", "project"]])
def test_so_is_one_that_names_its_settings_from_above(world, python, ledger, arguments):
    check_caught(world.bare(python, "-m", "pytest", *arguments, cwd=world.root), ledger)


def test_one_that_comes_upon_the_project_is_refused(world, python, ledger):
    world.write("conftest.py", f"open({str(ledger)!r}, 'w')")
    result = world.bare(python, "-m", "pytest", cwd=world.root)
    assert result.returncode == 4 and "Start pytest in" in result.stdout + result.stderr, result
    assert ledger.read_text() == "real"
    assert world.bare(python, "-m", "pytest", "--ignore=project", cwd=world.root).returncode == 5


def test_arguments_and_exit_status_are_kept(world, python):
    odd = ["", "a 'b' $c", "--", "\udcff"]
    world.write("conftest.py", """
        import sys

        def pytest_addoption(parser):
            parser.addoption("--odd", action="append")

        def pytest_configure(config):
            print(ascii(config.option.odd[1:]), sys.flags.no_user_site)
        """)
    for chosen, status in (("is_inside", 0), ("fails", 1), ("nothing", 5)):
        result = world.bare(python, "-s", "-m", "pytest", "-k", chosen, "--odd=",
                            *(f"--odd=x{word}" for word in odd), "--odd", "")
        assert result.returncode == status, result.stdout + result.stderr
        assert f"{ascii(['x' + word for word in odd] + [''])} 1" in result.stdout


def test_pdb_has_the_terminal(world, python):
    result = world.bare("script", "-qec", f"{python} -m pytest --pdb -k fails", "/dev/null",
                        input="p answer + 1, os.isatty(0), 'STRAY' in os.environ\nc\n")
    assert result.returncode == 1 and "(43, True, False)" in result.stdout, result.stdout


@pytest.mark.hosts("namespaces", "docker")
def test_it_never_wraps_twice(world, python):
    # A second belljar would withhold the variable. With no ledger there is no supervisor to ask.
    world.policy("[run]\nwrap_pytest = true\n")
    result = world.run("--", "env", "-i", "STRAY=1", python, "-m", "pytest", "-k", "is_inside")
    assert result.returncode == 1 and "'STRAY' not in" in result.stdout, result.stderr


@pytest.mark.parametrize("policy", [None, "not a [policy", POLICY.replace("true", "false"),
                                    POLICY.replace("wrap", "# wrap")])
def test_it_does_nothing_in_a_project_that_did_not_ask(world, python, ledger, policy):
    world.write(world.root / "belljar.toml", POLICY)
    world.mkdir(".git")
    world.policy(policy) if policy else (world.project / "belljar.toml").unlink()
    result = world.bare(python, "-m", "pytest", "-k", "writes")
    assert (result.returncode, result.stderr, ledger.read_text()) == (0, "", "realfake")


def test_a_policy_as_windows_saves_it_asks_too(world, python, ledger):
    world.policy(b"\xef\xbb\xbf" + POLICY.replace("\n", "\r\n").encode())
    check_caught(world.bare(python, "-m", "pytest"), ledger)


@pytest.mark.parametrize("policy", [POLICY + "[oops", POLICY.replace("true", '"yes"'),
                                    POLICY.encode("utf-16"), "wrap_pytest = true\n"])
def test_a_broken_policy_that_asks_runs_no_test(world, python, ledger, policy):
    world.policy(policy)
    result = world.bare(python, "-m", "pytest")
    assert result.returncode == 125 and "belljar.toml" in result.stderr, result.stderr
    assert ledger.read_text() == "real"


def test_a_python_that_cannot_start_again_is_refused(world, python, ledger):
    result = world.bare(python, input="import pytest\nexit(pytest.main([]))\n")
    assert result.returncode == 4 and "belljar -- python" in result.stderr, result.stderr
    assert ledger.read_text() == "real"


@pytest.mark.hosts("namespaces", "docker")
def test_vs_codes_plugin_reaches_its_pipe(world, python, ledger):
    """Like VS Code's: a script reads the tests' names, and a plugin reports through a FIFO."""
    world.write(world.outside / "vscode_pytest.py", """
        import os

        def pytest_sessionfinish(session):
            with open(os.environ["TEST_RUN_PIPE"], "w") as pipe:
                pipe.write(f"{session.testsfailed} of {session.testscollected}")
        """)
    script = world.write(world.outside / "run.py", """
        import os, pytest
        pytest.main(["-p", "vscode_pytest", open(os.environ["RUN_TEST_IDS_PIPE"]).read()])
        """)
    runtime = world.mkdir(world.root / "runtime")
    names = world.write(runtime / "ids", "test_it.py::test_writes")
    os.mkfifo(runtime / "pipe")
    world.own(runtime)
    with open(os.open(runtime / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        result = world.bare(*world.launcher()[:-1], python, script, env={
            "XDG_RUNTIME_DIR": str(runtime), "PYTHONPATH": str(world.outside),
            "TEST_RUN_PIPE": str(runtime / "pipe"), "RUN_TEST_IDS_PIPE": str(names)})
        check_caught(result, ledger)
        assert pipe.read() == "1 of 1"
    assert not names.exists()
