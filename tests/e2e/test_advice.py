"""How blocked and discarded writes are told, and that the first advice cures the test."""

import re
import socket
import tomllib
from pathlib import Path

import pytest

from judge import ROW, assert_passed, mounted

pytestmark = pytest.mark.users("user")
PYTEST = ["--", "python3", "-m", "pytest", "-q"]


def first_lines_to_paste(result):
    assert result.returncode == 123, result
    return re.search(r"belljar.toml:\n((    .*\n)+)", result.stderr)[1]


@pytest.mark.parametrize("script, keeps", [
    ("echo x >> state/rows", False), ("echo x > state/rows", False), ("rm state/rows", False),
    ("mv state/rows state/old", False), ("echo x >> state/missing", False),
    ("echo x > state/log-$(date +%s%N)", False), ("echo x > report.xml", True),
    ("mkdir ../outside/tweets", True)])
def test_the_first_advice_ends_green_with_the_data_untouched(world, script, keeps):
    ledger = world.write("state/rows", ROW)
    result = world.sh(script)
    lines = first_lines_to_paste(result)
    assert list(tomllib.loads(lines)["paths"]) == ["private"]
    assert ("write = " in result.stderr) == keeps and f'{world.outside}/"' not in lines
    world.policy(lines)
    assert_passed(world.sh(script))
    assert ledger.read_text() == ROW and list(ledger.parent.iterdir()) == [ledger]


@pytest.mark.parametrize("policy", ["", 'paths.protect = ["state/"]\n'], ids=["unlisted", "ledger"])
@pytest.mark.parametrize("name, value, script", [
    ("LEDGER", "state/rows", "echo x >> ${LEDGER:-state/rows}"),
    ("DATA", "state", "echo x >> ${DATA:-state}/rows")], ids=["file", "directory"])
def test_a_variable_that_names_the_path_comes_first(world, policy, name, value, script):
    ledger = world.write("state/rows", ROW)
    world.policy(policy)
    caller = {name: str(world.project / value)}
    world.policy(policy + first_lines_to_paste(world.sh(script, env=caller)))
    assert f"set.{name}" in (world.project / "belljar.toml").read_text()
    assert_passed(world.sh(script, env=caller))
    assert ledger.read_text() == ROW


def test_a_snapshot_gets_its_preset(world):
    world.write("__snapshots__/a.snap", "")
    script = "echo x > __snapshots__/a.snap"
    said = world.sh(script).stderr
    assert "private =" not in said
    assert_passed(world.sh(script, *re.search(r"`(--preset \w+)`", said)[1].split()))


def test_uv_gets_its_own_step(world):
    uv = world.write(world.outside / "uv", Path("/bin/touch").read_bytes(), 0o755)
    world.mkdir(".venv")
    said = world.run("--", uv, ".venv/CACHEDIR.TAG").stderr
    assert "Run `uv sync` first" in said and "[paths]" not in said


def test_forty_tests_on_one_path_take_ten_lines(world):
    world.policy("")
    world.write("rows", ROW)
    world.write("test_many.py", """\
        import contextlib, pytest
        @pytest.mark.parametrize("number", range(40))
        def test_append(number):
            with contextlib.suppress(OSError):
                open("rows", "a")
        """)
    result = world.run(*PYTEST)
    assert len(result.stderr.splitlines()) == 10, result.stderr
    assert "40 times" in result.stderr and "and 36 more tests" in result.stderr
    assert "    test_many.py::test_append[0]  (test_many.py:2)\n" in result.stderr
    assert "40 failed" in result.stdout and '["rows"]' not in result.stdout


@pytest.mark.parametrize("verb", ["run", "each", "audit", "init"])
def test_every_verb_lists_a_discarded_write_with_its_test(world, verb):
    world.write("test_home.py", """
        import pathlib, tempfile
        def test_costs():
            (pathlib.Path.home() / ".app").mkdir()
            for _ in range(2):
                (pathlib.Path.home() / ".app/costs.jsonl").open("a").close()
            tempfile.mkstemp(dir="/tmp")
        """)
    result, report = world.report(verb, *PYTEST)
    assert_passed(result)
    costs = world.home / ".app/costs.jsonl"
    assert f"1 path, which would be real without belljar\n  append {costs}" in result.stderr
    assert "\n    test_home.py::test_costs" in result.stderr
    assert [(each["path"], each["operation"], each["test"], each["count"])
            for each in report["discarded"]] == [
        (str(costs.parent), "mkdir", "test_home.py::test_costs", 1),
        (str(costs), "append", "test_home.py::test_costs", 2)]
    assert {(each["file"], each["line"]) for each in report["discarded"]} == {("test_home.py", 3)}
    assert report["blocked"] == [] and not costs.parent.exists()


def test_a_blocked_address_has_the_name_that_was_looked_up(world):
    hosts = world.write(world.outside / "hosts", "127.0.0.1 localhost api.vendor.test\n")
    with mounted("/etc/hosts", "--bind", hosts), socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        command = ["--", "bash", "-c", f": < /dev/tcp/api.vendor.test/{port}; true"]
        result, report = world.report("run", *command)
        assert result.returncode == 123 and "connect =" not in result.stderr
        assert f"connect api.vendor.test at 127.0.0.1:{port}" in result.stderr
        assert [(each["host"], each["path"]) for each in report["blocked"]] == [
            ("api.vendor.test", f"127.0.0.1:{port}")]
        assert_passed(world.run("run", "--update-known", *command))
        assert f"\n\tapi.vendor.test:{port}\n" in (world.project / "belljar.known").read_text()
        assert_passed(world.run(*command))
