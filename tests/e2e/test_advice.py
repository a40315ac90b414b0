"""How blocked and discarded writes are told, and that the first advice cures the test."""

import os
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
    ("echo x > tasks.sqlite3", False), ("mkdir ../outside/tweets", True)])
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


def test_audit_says_what_became_of_a_write_and_advises_only_its_directory(world):
    script = "mkdir -p out/deep && touch out/deep/f out.txt"
    result = world.run("audit", "--", "sh", "-c", script)
    assert "blocked from the real files\n" in result.stderr
    lines = first_lines_to_paste(result)
    assert tomllib.loads(lines)["paths"]["private"] == ["out.txt", "out/"]
    world.policy(lines)
    assert_passed(world.sh(script))


def test_a_snapshot_gets_its_preset(world):
    world.write("__snapshots__/a.snap", "")
    script = "echo x > __snapshots__/a.snap"
    said = world.sh(script).stderr
    assert "private =" not in said
    assert_passed(world.sh(script, *re.search(r"`(--preset \w+)`", said)[1].split()))


def test_uv_gets_its_own_step(world):
    # Like the real one, this stand-in makes the environment if it is missing, whatever its verb.
    uv = world.write(world.outside / "uv", Path("/bin/dash").read_bytes(), 0o755)
    for verb in "run", "sync":
        world.write(verb, "test -e .venv/CACHEDIR.TAG || : > .venv/CACHEDIR.TAG")
    world.mkdir(".venv")
    said = world.run("--", uv, "run").stderr
    assert "[paths]" not in said
    assert_passed(world.bare(uv, re.search(r"Run `uv (\w+)` first, without belljar", said)[1]))
    assert_passed(world.run("--", uv, "run"))


@pytest.mark.parametrize("policy, path", [
    ("", "state/rows"), ('paths.protect = ["state/"]', "state/rows"), ("", "belljar.toml"),
    ('paths.write = ["link"]', "link"), ('run.on_discarded_write = "fail"', "~/rows")],
    ids=["unlisted", "ledger", "policy file", "hard link", "discarded"])
def test_pointing_the_test_at_tmpdir_cures_every_kind_of_blocked_write(world, policy, path):
    ledger, file = world.write("state/rows", ROW), world.policy(policy)
    (world.project / "link").hardlink_to(ledger)
    result = world.sh(f"echo x >> {path}")
    heading = " was blocked from the real files\n" if path == "~/rows" else " was blocked\n"
    advice = result.stderr.partition(heading)[2].splitlines()[1]
    place = re.fullmatch(r"  Point the test at (\S+)\.", advice)[1]
    result = world.sh(f"echo x >> {place}/{Path(path).name}")
    assert (result.returncode, result.stderr) == (0, "")
    assert (ledger.read_text(), file.read_text()) == (ROW, policy)


def test_a_server_of_its_own_cures_a_blocked_connection(world):
    connect = "socket.create_connection({})"
    with socket.create_server(("127.0.0.1", 0)) as server:
        result = world.run("--", "python3", "-c",
                           "import socket;" + connect.format(server.getsockname()))
        advice = result.stderr.partition(" was blocked\n")[2].splitlines()[1]
        assert advice == "  Give the test a mock, or a server of its own."
        assert_passed(world.run("--", "python3", "-c",
                                "import socket; own = socket.create_server(('127.0.0.1', 0));"
                                + connect.format("own.getsockname()")))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_write_to_a_read_only_path_gets_the_key_that_lets_it_pass(world):
    ledger = world.write("state/rows", ROW)
    world.policy('paths.read_only = ["state/"]')
    key = re.search(r"under (paths\.\w+)", world.sh("echo x >> state/rows").stderr)[1]
    world.policy(f'{key} = ["state/"]')
    assert_passed(world.sh("echo x >> state/rows"))
    assert ledger.read_text() == ROW


def test_each_command_that_a_message_names_leads_on_to_a_green_run(world):
    def follow(result, script):
        words = re.search(r"`belljar (.*) CMD`", result.stderr.splitlines()[-1])[1].split()
        return world.run(*words, "sh", "-c", script)

    ledger, script = world.write("state/rows", ROW), "echo x >> state/rows"
    drafted = follow(world.sh(script), script)
    assert_passed(follow(drafted, script))
    assert_passed(world.sh(script))
    assert ledger.read_text() == ROW


def test_an_entry_that_is_no_longer_needed_goes_as_the_message_says(world):
    world.write("test_it.py", "def test_it(): open('rows', 'a')")
    assert_passed(world.run("--update-known", *PYTEST))
    world.write("test_it.py", "def test_it(): pass")
    flag = re.search(r"no longer occurs; (\S+) removes it", world.run(*PYTEST).stderr)[1]
    assert_passed(world.run(flag, *PYTEST))
    assert world.run(*PYTEST).stderr == ""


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


def test_a_fixed_name_is_listed_though_it_is_made_much_as_mkstemp_would(world):
    world.write("source", "secret", 0o600)
    result, report = world.report("run", "--", "sh", "-ec", f"""
        cp -p source ~/settings.ini; cp source ~/.bashrc; install -m644 source ~/installed
        tar -c source | tar -C ~ -x
        raw_call openat -100 ~/token.json {os.O_CREAT | os.O_EXCL | os.O_RDWR} 0600
        for n in $(seq 50); do mktemp ~/XXXXXX; done""")
    assert_passed(result)
    assert {each["path"] for each in report["discarded"]} == {
        str(world.home / name)
        for name in ("settings.ini", ".bashrc", "installed", "source", "token.json")}


def test_a_discarded_write_is_listed_when_its_descriptor_last_stood_for_tmpdir(world):
    script = """if True:
        import os
        def copy(path):
            return os.dup2(os.open(path, os.O_DIRECTORY), 20)
        for name, get in ("plain", lambda path: os.open(path, os.O_RDONLY)), ("copied", copy):
            for variable in "TMPDIR", "HOME":
                directory = get(os.environ[variable])
                os.mkdir(name, dir_fd=directory)
                os.close(directory)"""
    result, report = world.report("run", "--", "python3", "-c", script)
    assert_passed(result)
    assert sorted(each["path"] for each in report["discarded"]) == [
        str(world.home / name) for name in ("copied", "plain")]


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
