"""The pytest plugin's directories for each test, and the ways in which it gets loaded."""

import pytest

PYTEST = ("python3", "-m", "pytest", "-q", "-p", "no:cacheprovider")
pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user"), pytest.mark.loose]

COLLIDING = """
    import os, subprocess, tempfile, pytest

    def claim(path):
        open(path, "x").close()

    @pytest.mark.parametrize("turn", range(2))
    class TestCollide:
        def test_tempfile(self, turn):
            claim(tempfile.gettempdir() + "/a")

        def test_child(self, turn):
            subprocess.run(["sh", "-Cc", ": > $TMPDIR/b"], env=os.environ.copy(), check=True)

        def test_state(self, turn):
            claim(os.environ["XDG_STATE_HOME"] + "/c")
"""


def passes(result, count):
    assert result.returncode == 0 and f"{count} passed" in result.stdout, \
        result.stdout + result.stderr


@pytest.mark.hosts("namespaces", "docker")
@pytest.mark.users("root", "user")
def test_colliding_tests_fail_bare_and_pass_inside(world):
    world.write("test_it.py", COLLIDING)
    shared = {name: str(world.outside) for name in ("TMPDIR", "XDG_STATE_HOME")}
    assert "3 failed, 3 passed" in world.bare(*PYTEST, env=shared).stdout
    passes(world.run("--", *PYTEST), 6)


@pytest.mark.parametrize("command", [
    "pytest", "python3 -Wignore -Bmpytest", "venv/bin/python -m pytest", "make test",
    "pytest -n2", "python3 -I -m pytest", "python3 -I -m pytest -n2", "python3 twice.py"])
def test_it_loads_by_itself(world, command):
    world.write("test_it.py", COLLIDING)
    world.write("Makefile", b"test:\n\tpytest\n")
    world.write("twice.py", "import pytest; exit(pytest.main() + pytest.main())")
    if "twice" in command:
        world.write("pytest.ini", "")
    if "venv" in command:
        world.bare("python3", "-m", "venv", "--system-site-packages", "--without-pip", "venv")
    passes(world.run("--", *command.split()), 6)


def test_it_loads_where_entry_points_are_off(world):
    world.write("test_it.py", COLLIDING)
    passes(world.run("--set", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", "--", "pytest", "-p",
                     "xdist.plugin", "-n1"), 6)


@pytest.mark.parametrize("recipe", ["PYTHONPATH=src pytest", "python3 -I -m pytest"])
def test_a_wrapper_that_loses_pythonpath_still_runs_pytest(world, recipe):
    world.write("test_it.py", "def test_it(): pass")
    world.write("pytest.ini", "")
    world.write("Makefile", f"test:\n\t{recipe}\n".encode())
    passes(world.run("--", "make", "test"), 1)


def test_the_policy_turns_it_off(world):
    world.write("test_it.py", COLLIDING)
    world.policy("[run]\npytest_plugin = false")
    assert "3 failed, 3 passed" in world.run("--", *PYTEST).stdout


def test_other_projects_get_no_variable_of_it(world):
    printed = world.run("--", "env").stdout
    assert "TMPDIR=" in printed and "PYT" not in printed


def test_the_policys_variables_are_fresh_and_the_suites_own_are_left_alone(world):
    world.policy("""
        [env]
        set = { ALERTS = "{state}/alerts", URL = "db://{tmp}/x?{state}", OWN = "{tmp}/own" }
    """)
    world.write("conftest.py", """
        import os
        os.environ["OWN"] = os.environ["TMPDIR"] + "/chosen"
    """)
    world.write("test_it.py", """
        import os, tempfile, pytest
        env = os.environ
        OWN, seen = env["OWN"], set()

        @pytest.fixture(scope="class")
        def own_places(tmp_path_factory):
            with pytest.MonkeyPatch.context() as patch:
                place = str(tmp_path_factory.mktemp("own"))
                patch.setenv("XDG_STATE_HOME", place)
                patch.setattr(tempfile, "tempdir", place)
                yield place

        @pytest.mark.parametrize("turn", range(2))
        class TestOwn:
            def test_own(self, own_places, turn):
                assert env["XDG_STATE_HOME"] == tempfile.gettempdir() == own_places

        def test_patches(monkeypatch):
            monkeypatch.setenv("TMPDIR", "/nowhere")
            monkeypatch.delenv("ALERTS")
            monkeypatch.setattr(os, "environ", {})

        @pytest.mark.parametrize("turn", range(2))
        def test_fresh(turn):
            tmp, state = env["TMPDIR"], env["XDG_STATE_HOME"]
            assert not {tmp, state} & seen and os.listdir(tmp) == os.listdir(state) == []
            seen.update([tmp, state])
            assert tempfile.gettempdir() == tmp and env["OWN"] == OWN
            assert (env["ALERTS"], env["URL"]) == (f"{state}/alerts", f"db://{tmp}/x?{state}")
            open(env["ALERTS"], "x").close()
    """)
    passes(world.run("--", *PYTEST), 5)


@pytest.mark.hosts("namespaces", "docker")
def test_what_wider_scopes_made_keeps_working(world):
    world.write("test_it.py", """
        import functools, os, shutil, tempfile, unittest, pytest
        from pathlib import Path

        def state():
            return Path(os.environ["XDG_STATE_HOME"])

        (state() / "imported").write_text("early")
        lazy = functools.lru_cache()(tempfile.mkdtemp)

        @pytest.fixture(scope="session")
        def folder():
            with tempfile.TemporaryDirectory() as made:
                yield Path(made)

        @pytest.fixture(scope="module", params=["one", "two"])
        def seeded(request):
            (state() / "db").mkdir()
            (state() / "db" / "rows").write_text(request.param)
            yield request.param
            shutil.rmtree(state() / "db")

        def test_wipes_its_own(folder, tmp_path):
            shutil.rmtree(os.environ["TMPDIR"])
            assert folder.is_dir() and tmp_path.is_dir()

        @pytest.mark.parametrize("turn", range(2))
        def test_uses_them(folder, seeded, tmp_path, tmpdir, turn):
            assert folder.is_dir() and tmp_path.is_dir() and not os.listdir(tempfile.gettempdir())
            assert (state() / "db" / "rows").read_text() == seeded
            (state() / "mine").touch(exist_ok=False)

        @pytest.mark.parametrize("turn", range(2))
        def test_uses_no_fixture(turn):
            assert os.listdir(state()) == ["imported"] and os.path.isdir(lazy())

        class Old(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                (state() / "class").touch()

            def test_first(self):
                assert (state() / "class").exists()

            test_second = test_first
    """)
    passes(world.run("--", *PYTEST), 9)


def test_a_path_kept_from_an_earlier_test_works_and_is_not_the_next_tests(world):
    world.write("test_it.py", """
        import os, tempfile
        kept = []

        def test_keeps():
            kept.append(tempfile.gettempdir())

        def test_uses():
            tempfile.mkdtemp(dir=kept[0])
            assert not os.listdir(tempfile.gettempdir())
            os.chmod(tempfile.gettempdir(), 0o500)

        def test_can_write():
            tempfile.mkdtemp()
    """)
    passes(world.run("--", *PYTEST), 3)


def test_a_long_name_leaves_room_for_a_socket(world):
    world.write("deep/" * 30 + "test_it.py", f"""
        import os, socket

        def test_{"long" * 100}():
            socket.socket(socket.AF_UNIX).bind(os.environ["TMPDIR"] + "/" + "s" * 50)
    """)
    passes(world.run("--", *PYTEST), 1)


def test_a_pytest_that_a_test_starts_sees_nothing_of_it(world):
    world.write("test_it.py", """
        import os, subprocess, sys, pytest

        @pytest.fixture
        def inner(pytester):
            pytester.makepyfile('''
                import os
                def test_inner(): assert os.environ["TMPDIR"] == %r
            ''' % os.environ["TMPDIR"])
            return pytester

        @pytest.mark.parametrize("way", ["runpytest_inprocess", "runpytest_subprocess"])
        def test_pytester(inner, way):
            result = getattr(inner, way)()
            result.assert_outcomes(passed=1)
            result.stdout.no_fnmatch_line("plugins:*belljar*")

        def test_replaced_path(inner):
            subprocess.run([sys.executable, "-m", "pytest"], check=True,
                           env={**os.environ, "PYTHONPATH": "elsewhere"})

        def test_environment():
            assert os.environ["PYTHONPATH"] == "mine"
            assert not [name for name in os.environ if "BELLJAR_" in name or "PLUGINS" in name]
    """)
    passes(world.run("--set", "PYTHONPATH=mine", "--", *PYTEST, "-p", "pytester"), 4)


def test_it_loads_beside_a_pythonpath_that_env_sets(world):
    world.write("test_it.py", COLLIDING + "    import mine\n")
    world.write("src/mine.py", "")
    result = world.run("--", "env", "PYTHONPATH=src", "pytest")
    passes(result, 6)
    assert "hooks" not in result.stderr


def test_it_is_said_when_a_wrapper_has_lost_it(world):
    world.write("test_it.py", "def test_it(): pass")
    result, report = world.report("run", "--quiet", "--", "sh", "-c", "PYTHONPATH=src pytest")
    assert "add to $PYTHONPATH" in result.stderr and "hooks" in "".join(report["gaps"])
    advised = world.run("--quiet", "--", "sh", "-c", "PYTHONPATH=src:$PYTHONPATH pytest")
    assert advised.stderr == "" and "belljar" in advised.stdout.partition("plugins:")[2]


def test_what_module_fixtures_leave_behind_is_not_linked_again_and_again(world):
    world.write("conftest.py", """
        import os, tempfile, pytest

        @pytest.fixture(scope="module", autouse=True)
        def work(request):
            tempfile.mkdtemp(prefix="work-")
            open(f"{tempfile.gettempdir()}/{request.module.__name__}.db", "x").close()

        def pytest_terminal_summary():
            walk = os.walk(tempfile.gettempdir())
            print("entries", sum(len(folders + files) for _, folders, files in walk))
    """)
    for number in range(40):
        world.write(f"test_{number}.py", """
            import os, pytest

            @pytest.mark.parametrize("turn", range(5))
            def test_it(turn): os.stat(f"{os.environ['TMPDIR']}/{__name__}.db")
        """)
    result = world.run("--", *PYTEST)
    passes(result, 200)
    assert int(result.stdout.partition("entries")[2].split()[0]) < 400
