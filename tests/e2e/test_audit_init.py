"""`belljar init -- CMD`."""

import re
import shutil
import socket
import tomllib

import pytest

from diagnosis import track
from judge import assert_passed
from world import SOURCE

pytestmark = pytest.mark.users("user")

PYTEST = ["--", "python3", "-m", "pytest", "-q"]


def snapshot(root):
    """Less the toolchain's caches, which are real under init too."""
    return {str(path.relative_to(root)): path.is_file() and path.read_bytes()
            for path in root.rglob("*")
            if not {"belljar.toml", "__pycache__", ".pytest_cache"} & set(path.parts)}


def init(world, *command, **options):
    """Returns the policy's text and the policy. The project is otherwise unchanged."""
    before = snapshot(world.project)
    assert_passed(world.run("init", *command, **options))
    assert snapshot(world.project) == before
    text = (world.project / "belljar.toml").read_text()
    return text, tomllib.loads(text)


def test_scratch_files_become_globs_and_the_suite_is_green(world):
    world.write("pytest.ini", "")
    world.write("tests/test_scratch.py", """
        import os, pathlib, tempfile
        def test_random_directory():
            with tempfile.TemporaryDirectory(prefix="tmp_work_", dir="tests") as directory:
                pathlib.Path(directory, "inner").write_text("x")
        def test_random_file():
            with tempfile.NamedTemporaryFile(suffix=".json", dir="."):
                pass
        def test_fixed():
            pathlib.Path("out.txt").write_text("x")
            os.rename("out.txt", "out.old")
            os.remove("out.old")
        """)
    _, policy = init(world, "--strict", *PYTEST)
    assert list(policy["paths"]) == ["private"]
    assert sorted(policy["paths"]["private"]) == ["out.old", "out.txt", "tests/tmp*", "tmp*.json"]
    result = world.run(*PYTEST)
    assert result.returncode == 0, result.stdout + result.stderr


def test_only_the_outermost_scratch_directory_is_drafted(world):
    command = ["--", "python3", "-c", """if True:
        import pathlib, shutil
        pathlib.Path("scratch/a/b/c").mkdir(parents=True)
        shutil.rmtree("scratch")"""]
    assert init(world, *command)[1]["paths"] == {"private": ["scratch"]}
    assert_passed(world.run(*command))


def test_damage_stays_blocked_and_is_drafted_as_comments(world):
    world.write("pytest.ini", "")
    world.write("state/log", "real\n")
    world.write("app.db", "real\n")
    with socket.create_server(("127.0.0.1", 0)) as server:
        world.write("test_damage.py", f"""
            import contextlib, os, pathlib, socket
            def test_appends():
                with contextlib.suppress(OSError):
                    open("state/log", "a").write("fake")
            def test_leaves():
                with contextlib.suppress(OSError):
                    pathlib.Path("state/new.md").write_text("fake")
            def test_journal():
                with contextlib.suppress(OSError):
                    pathlib.Path("app.db-journal").write_text("")
                    os.remove("app.db-journal")
            def test_posts():
                with contextlib.suppress(OSError):
                    socket.create_connection({server.getsockname()})
            """)
        text, policy = init(world, *PYTEST)
        address = "%s:%d" % server.getsockname()
        assert policy["paths"] == {"private": [], "write": []} and policy["run"]["connect"] == []
        for entry, test in [("state/log", "appends"), ("state/new.md", "leaves"),
                            ("app.db-journal", "journal"), (address, "posts")]:
            assert re.search(f'# "{entry}",  # .* in test_damage.py::test_{test}$', text, re.M)
        assert re.search(r'write = \[\n    # "state/new.md",.*\n]', text)
        assert world.run(*PYTEST).returncode == 123
        world.run("run", "--update-known", *PYTEST)
        assert world.run(*PYTEST).returncode == 0
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert snapshot(world.project / "state") == {"log": b"real\n"}


@pytest.mark.parametrize("command, hidden", [
    ([], [".env", "web/.env.local"]),
    (["--", "test", "!", "-e", ".env"], [".env", "web/.env.local"]),
    (["--", "test", "-e", ".env"], [])], ids=["no command", "unneeded", "needed"])
def test_ignored_dotenv_files_are_hidden_unless_they_are_needed(world, command, hidden):
    track(world, world.write(".gitignore", ".env\n.env.local\n"), world.write("web/.env.test", ""))
    for path in ".env", "web/.env.local":
        world.write(path, "KEY=canary\n")
    text, policy = init(world, *command)
    assert policy["paths"]["hide"] == hidden and '".env",' in text and "canary" not in text
    assert world.run(*(command or ["--", "true"])).returncode == 0


def switch_on(world):
    """Takes the comment sign from each drafted entry."""
    world.policy((world.project / "belljar.toml").read_text().replace('    # "', '    "'))


def test_allowing_every_drafted_entry_makes_the_suite_green(world):
    world.write("log[1]", "")
    world.write("old/file", "")
    world.write("times", "")
    world.write(world.outside / "log", "")
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = ["--", "bash", "-c", f"""
            echo >> 'log[1]'; mkdir -p reports/a; echo > reports/a/b; rm -f old/file
            mv "$(mktemp times.XXXXXX)" times
            echo >> {world.outside}/log; : < /dev/tcp/127.0.0.1/{server.getsockname()[1]}"""]
        init(world, *command)
        assert world.run(*command).returncode == 123
        switch_on(world)
        result = world.run(*command)
    assert (result.returncode, result.stderr) == (0, "")
    assert (world.project / "log[1]").read_text() == (world.outside / "log").read_text() == ""
    assert (world.project / "old/file").exists()


def test_why_finds_what_a_failed_command_lacks(world):
    world.write(world.home / ".apprc", "")
    command = ["--", "sh", "-c", "cat ~/.apprc"]
    assert "`belljar why -- CMD`" in world.run("init", "--strict", *command).stderr
    line = re.search(r"\[paths\]: (.*)", world.run("why", *command).stdout)[1]
    text = (world.project / "belljar.toml").read_text()
    world.policy(text.replace("[paths]\n", f"[paths]\n{line}\n"))
    assert world.run(*command).returncode == 0


@pytest.mark.parametrize("strict", [[], ["--strict"]], ids=["plain", "strict"])
def test_passing_a_drafted_variable_makes_the_suite_green(world, strict):
    command, caller = ["--", "sh", "-c", 'test -n "$M_A"'], {"M_A": "1"}
    assert world.run("init", *(strict or ["--in-place"]), *command, env=caller).returncode == 0
    assert world.run(*command, env=caller).returncode == 1
    switch_on(world)
    assert world.run(*command, env=caller).returncode == 0


def test_the_command_runs_once(world):
    script = "echo ran; rm $(mktemp -p .); echo > left-$(date +%F).log"
    assert assert_passed(world.run("init", "--", "sh", "-c", script)) == "ran\n"
    assert '# "left-[0-9]*.log",' in (world.project / "belljar.toml").read_text()


def test_a_scratch_directory_that_later_holds_data_is_safe(world):
    script = "mkdir -p data; touch data/x; rm -r data"
    init(world, "--", "sh", "-c", script)
    real = world.write("data/rows", "real\n")
    assert_passed(world.sh(script))
    assert real.read_text() == "real\n"


def test_odd_scratch_names_give_a_policy_that_loads(world):
    names = ["$name", "${name}", "{a,b}", "{tmp}", "a\tb", "a, b", "!x", "~x", " x ", "'x'", "a\\b",
             "[x", "a**b", "\udcff"]
    command = ["--", "sh", "-c", 'for name; do touch "./$name" && rm "./$name"; done', "sh", *names]
    init(world, *command)
    result = world.run(*command)
    assert (result.returncode, result.stderr) == (0, "")


def test_flags_are_saved_but_no_inherited_value(world):
    world.mkdir(".git")
    world.write("below/.secret", "")
    world.write(world.home / ".apprc", "")
    where = {"cwd": world.project / "below", "env": {"KEY": "canary", "WANTED": "1"}}
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        command = ["--", "bash", "-ec", f"""cat ~/.apprc; : < /dev/tcp/127.0.0.1/{port}; touch log
            test ! -e .secret; test "$MODE,$WANTED,${{#KEY}}" = 'a "b",1,6'"""]
        text, policy = init(
            world, "--show", "~/.apprc", "--connect", f"127.0.0.1:{port}", "--private", "log",
            "--hide", ".secret", "--set", 'MODE=a "b"', "--set", "KEY=canary", "--pass", "WANTED",
            "--timeout", "9m", "--preset", "go", *command, **where)
        assert "Give --set KEY to each run" in text and policy["env"]["pass"] == ["WANTED"]
        assert_passed(world.run("--set", "KEY=canary", *command, **where))
    assert "canary" not in text and policy["run"]["timeout"] == "9m" and "go" in policy["presets"]


def test_where_a_policy_exists_it_prints_what_to_add(world):
    policy = world.policy("# mine\n")
    command = ["--", "sh", "-c", "touch scratch && rm scratch"]
    lines = assert_passed(world.run("init", *command))
    assert policy.read_text() == "# mine\n"
    assert tomllib.loads(lines) == {"paths": {"private": ["scratch"]}}
    world.policy(lines)
    assert_passed(world.run(*command))
    assert assert_passed(world.run("init", *command)) == ""


def test_the_examples_draft_names_its_leaks_and_allows_none(world):
    shutil.copytree(SOURCE / "tests/example", world.project, dirs_exist_ok=True)
    world.own(world.project)
    text, policy = init(world, *PYTEST, env={"RUN_EFFORT": "canary"})
    assert '# "RUN_EFFORT",' in text and "launch.sh:4" in text and "canary" not in text
    assert '# "state/alerts.jsonl",' in text
    assert policy["paths"] == {"private": []} and policy["env"] == {"pass": []}
    assert world.run(*PYTEST).returncode == 123


def test_a_failed_command_is_noted_and_an_absent_one_gives_no_policy(world):
    assert world.run("init", "--", "absent-command").returncode == 127
    assert not (world.project / "belljar.toml").exists()
    text, policy = init(world, "--", "sh", "-c", "echo > ~/.apprc; echo > made; false")
    assert "real without belljar: create ~/.apprc" in text and "command failed" in text
    assert policy["paths"] == {"write": []}


@pytest.mark.parametrize("place, complete", [("scratch", True), (".", False)])
def test_a_write_after_very_many_others_is_drafted_or_init_says_that_it_was_not(world, place,
                                                                                complete):
    script = (f"mkdir scratch; seq -f {place}/%g 15000 | xargs touch; rm -r scratch; "
              "echo x > late")
    result = world.run("init", "--", "sh", "-c", script)
    assert_passed(result)
    assert ('"late"' in (world.project / "belljar.toml").read_text()) == complete
    assert ("too many paths to draft" in result.stderr) != complete


def test_a_failed_command_is_told_of_beside_its_offences(world):
    said = world.run("init", "--", "sh", "-c", "echo > made; false").stderr
    assert "The command failed" in said and "--update-known" in said


def test_semaphores_are_not_drafted(world):
    script = "import multiprocessing; locks = [multiprocessing.Lock() for _ in range(26)]"
    assert "/dev/shm" not in init(world, "--", "python3", "-c", script)[0]
