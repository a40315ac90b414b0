"""`belljar init --strict -- CMD`."""

import re
import socket
import tomllib
from pathlib import Path

import pytest

from diagnosis import track
from world import remove_tree

pytestmark = pytest.mark.users("user")

PYTEST = ["--", "python3", "-m", "pytest", "-q"]


def snapshot(root):
    return {str(path.relative_to(root)): path.is_file() and path.read_bytes()
            for path in root.rglob("*") if path.name != "belljar.toml"}


def init(world, *command):
    """Returns the policy's text, the policy, and what was moved out of the unchanged project."""
    before = snapshot(world.project)
    result = world.run("init", "--strict", *command)
    moved = {}
    if found := re.search(r"is now in (\S+)", result.stderr):
        moved = snapshot(Path(found[1]))
        remove_tree(found[1])
    assert result.returncode == 0, result.stdout + result.stderr
    assert snapshot(world.project) == before
    text = (world.project / "belljar.toml").read_text()
    return text, tomllib.loads(text), moved


def test_scratch_files_become_globs_and_the_suite_is_green(world):
    world.write("pytest.ini", "")
    world.write("tests/test_scratch.py", """
        import os, pathlib, tempfile
        def test_random_directory():
            with tempfile.TemporaryDirectory(prefix="work_", dir="tests") as directory:
                pathlib.Path(directory, "inner").write_text("x")
        def test_random_file():
            with tempfile.NamedTemporaryFile(suffix=".json", dir="."):
                pass
        def test_fixed():
            pathlib.Path("out.txt").write_text("x")
            os.rename("out.txt", "out.old")
            os.remove("out.old")
        """)
    _, policy, _ = init(world, *PYTEST)
    assert policy["strict"] is True
    assert sorted(policy["paths"]["write"]) == ["out.old", "out.txt", "tests/work_*", "tmp*.json"]
    result = world.run(*PYTEST)
    assert result.returncode == 0, result.stdout + result.stderr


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
        text, policy, moved = init(world, *PYTEST)
        address = "%s:%d" % server.getsockname()
        assert policy["paths"]["write"] == policy["run"]["connect"] == []
        for entry, test in [("state/log", "appends"), ("state/new.md", "leaves"),
                            ("app.db-journal", "journal"), (address, "posts")]:
            assert re.search(f'# "{entry}",  # .* in test_damage.py::test_{test}$', text, re.M)
        assert moved["state/new.md"] == b"fake"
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
    text, policy, _ = init(world, *command)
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
