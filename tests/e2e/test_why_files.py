"""`belljar why` and `belljar audit` on the files and services that a test depends on."""

import json
import re
import socket

import pytest

from auditing import audit, pasted
from diagnosis import COIN, diagnose, load_coin, replay, track

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user")]

both_backends = pytest.mark.hosts("namespaces", "docker")

LOOSE = "strict = false\n"
DEFAULT_BRANCH = 'cd "$(mktemp -d)"; git init -q . && test "$(git branch --show-current)" != trunk'


def why(world, script, expect="found"):
    return diagnose(world, "why", "--", "sh", "-c", script, expect=expect)


def culprit(world, script, path, status=0):
    """Checks that the one file is blamed, that the replay ends so, and that no file changed."""
    before = path.stat()
    result, report = why(world, script)
    [found] = report["culprits"]
    assert (found["kind"], found["name"]) == ("file", str(path))
    assert replay(world, result, found).returncode == status
    assert path.stat().st_ctime_ns == before.st_ctime_ns and report["runs"] <= 30
    return result


def follow_cure(world, result, script, policy=""):
    line = re.search(r"Cure: .*\[paths\]: (.*)", result.stdout)[1]
    world.policy(f"{policy}[paths]\n{line}\n")
    assert world.sh(script).returncode == 0


def gitconfig(world):
    return world.write(world.home / ".gitconfig", "[init]\ndefaultBranch = trunk\n")


@both_backends
def test_a_setting_in_home_that_breaks_the_test(world):
    world.policy(LOOSE)
    result = culprit(world, DEFAULT_BRANCH, gitconfig(world))
    assert 'hide = ["~/.gitconfig"]' in result.stdout
    follow_cure(world, result, DEFAULT_BRANCH, LOOSE)


@both_backends
def test_a_file_that_strict_mode_withholds(world):
    world.policy("strict = true\n")
    world.write(world.home / ".profile", "")
    script = "grep -q key ~/.config/app/*.conf"
    result = culprit(world, script, world.write(world.home / ".config/app/[a].conf", "key"))
    follow_cure(world, result, script, "strict = true\n")


def test_strict_mode_shows_what_breaks_the_test_outside_it(world):
    world.policy("strict = true\n")
    result = culprit(world, DEFAULT_BRANCH, gitconfig(world), status=1)
    assert world.sh(DEFAULT_BRANCH).returncode == 0
    world.policy(LOOSE + "paths." + re.search("is not empty, that takes (.*)", result.stdout)[1])
    assert world.sh(DEFAULT_BRANCH).returncode == 0


@both_backends
def test_an_untracked_file_among_others_that_the_test_needs(world):
    track(world, world.write("tracked", ""))
    world.write("fixture", "")
    script = "cat fixture && ! grep -s live .env"
    follow_cure(world, culprit(world, script, world.write(".env", "live\n")), script)


def test_a_file_that_the_policy_hides(world):
    world.policy('paths.hide = [".env"]\n')
    assert "out of paths.hide" in culprit(world, "cat .env", world.write(".env", "")).stdout
    world.policy("paths.hide = []\n")
    assert world.sh("cat .env").returncode == 0


def test_an_uncommitted_test_that_fails_is_not_blamed(world):
    track(world, world.write("tracked", ""))
    world.write("tests/test_new.sh", "exit 1\n")
    world.write("notes", "")
    result, _ = why(world, "! test -e tests/test_new.sh || sh tests/test_new.sh", "inconclusive")
    assert "no variable, file, test or condition is to blame" in result.stdout


@both_backends
@pytest.mark.parametrize("policy, script", [(LOOSE, "! test -e ~/d37/f42"),
                                            ("strict = true", "test -e ~/d37/f42")],
                         ids=["hide", "show"])
def test_one_file_among_10000_that_is_never_opened(world, policy, script):
    world.policy(policy)
    for directory in range(100):
        (world.home / f"d{directory}").mkdir()
        for file in range(100):
            (world.home / f"d{directory}/f{file}").touch()
    world.own(world.home)
    culprit(world, script, world.home / "d37/f42")


def test_a_coin_gets_no_file_blamed(world):
    gitconfig(world)
    for seed in range(5):
        load_coin(world, seed)
        diagnose(world, "why", "--in-place", "--", *COIN, expect="inconclusive")


@both_backends
def test_audit_lists_personal_files_and_outside_addresses_with_their_tests(world):
    world.policy(LOOSE)
    track(world, world.write("pytest.ini", ""), world.write("test_uses.py", """
        import os, pathlib, socket, subprocess
        def test_settings():
            subprocess.run(["git", "config", "init.defaultBranch"])
        def test_dotenv():
            port = int(pathlib.Path(".env").read_text().split()[1])
            socket.create_connection(("127.0.0.1", port))
        def test_harmless():
            pathlib.Path("~/.cache/tool/entry").expanduser().read_text()
            pathlib.Path("node_modules/x.js").read_text()
            pathlib.Path("made").write_text("x"), pathlib.Path("made").read_text()
            with socket.create_server(("127.0.0.1", 0)) as own:
                socket.create_connection(own.getsockname())
        """))
    world.write(world.home / ".cache/tool/entry", "")
    world.write("node_modules/x.js", "")
    settings = gitconfig(world)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = "%s:%d" % server.getsockname()
        dotenv = world.write(".env", f"content-canary {server.getsockname()[1]}")
        result, report = audit(world, "--", "python3", "-m", "pytest", "-q")
    assert report["files"] == [
        {"path": str(settings), "program": "git", "test": "test_uses.py::test_settings"},
        {"path": str(dotenv), "program": "python3", "test": "test_uses.py::test_dotenv"}]
    assert report["connections"] == [
        {"address": address, "program": "python3", "test": "test_uses.py::test_dotenv"}]
    assert '# hide = [".env", "~/.gitconfig"]' in result.stderr
    assert f'# connect = ["{address}"]' in result.stderr
    assert "content-canary" not in result.stderr + json.dumps(report)


@both_backends
def test_audits_commented_lines_work_once_they_are_switched_on(world):
    world.policy(LOOSE)
    gitconfig(world)
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = f"bash -c ': < /dev/tcp/127.0.0.1/{server.getsockname()[1]}' && {DEFAULT_BRANCH}"
        result, _ = audit(world, "--", "sh", "-c", script, status=1)
        world.policy(LOOSE + re.sub(r"# (\w+ = )", r"\1", pasted(result)))
        assert 'network = "listed"' in (world.project / "belljar.toml").read_text()
        assert world.sh(script).returncode == 0
