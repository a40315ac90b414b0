"""`belljar audit` and `belljar init -- CMD` as their users meet them."""

import json
import os
import shutil
import signal
import socket

import pytest

from auditing import audit, canaries, names, reads
from world import need

PYTEST = ["python3", "-m", "pytest", "-q"]

# What a terminal, a desktop session and a login shell export.
INTERACTIVE = {
    "TERM": "xterm-256color", "COLORTERM": "truecolor", "TERM_PROGRAM": "tmux", "TMUX": "a,1,0",
    "COLUMNS": "120", "LINES": "40", "LS_COLORS": "di=01;34", "GREP_COLORS": "mt=01",
    "LANG": "en_GB.UTF-8", "LANGUAGE": "en_GB:en", "LC_ALL": "C.UTF-8", "LC_TIME": "C",
    "SHELL": "/bin/bash", "SHLVL": "1", "PWD": "/", "OLDPWD": "/", "_": "/usr/bin/env",
    "USER": "someone", "LOGNAME": "someone", "HOSTNAME": "laptop", "MAIL": "/var/mail/someone",
    "EDITOR": "vi", "VISUAL": "vi", "PAGER": "less", "LESS": "-R", "LESSOPEN": "| lesspipe %s",
    "DISPLAY": ":0", "SSH_AUTH_SOCK": "/absent", "SSH_CLIENT": "a 1 2", "SSH_TTY": "/absent",
    "DBUS_SESSION_BUS_ADDRESS": "unix:path=/absent", "XDG_SESSION_TYPE": "tty",
    "XDG_CONFIG_HOME": "/absent", "XDG_DATA_DIRS": "/usr/share", "XDG_RUNTIME_DIR": "/absent",
    "HISTSIZE": "1000", "MOTD_SHOWN": "pam"}


def written(world, report):
    return {(write["path"].removeprefix(f"{world.root}/"), write["test"])
            for write in report["writes"]}


def test_reads_are_followed_from_pytest_through_bash_to_python(world):
    world.write("pytest.ini", "")
    world.write("app.py", "import os\n\nprint(os.environ.get('APP_MODEL', 'small'))\n")
    world.write("run.sh", "#!/bin/bash\necho ${RUN_EFFORT:-medium}\npython3 app.py\n", 0o755)
    world.write("test_run.py", """\
        import os, subprocess
        def test_nothing():
            pass
        def test_launch():
            output = subprocess.check_output("./run.sh", env=os.environ.copy())
            assert output.split() == [b"medium", b"small"]
        """)
    caller = {"RUN_EFFORT": "canary", "APP_MODEL": "canary", **canaries(*map(str, range(100)))}
    result, report = audit(world, "--", *PYTEST, env=caller)
    test = "test_run.py::test_launch"
    assert [read for read in report["reads"] if read["state"] == "withheld"] == [
        {"name": "APP_MODEL", "state": "withheld", "program": "python3", "location": "app.py:3",
         "test": test},
        {"name": "RUN_EFFORT", "state": "withheld", "program": "bash", "location": "run.sh:2",
         "test": test}]
    assert {"program": "python3", "location": "test_run.py:5", "test": test} in report["copies"]
    assert (report["unobserved"], report["writes"]) == ([], [])
    assert not any("pytest.zip" in (read["location"] or "") for read in report["reads"])
    rows = [line.split() for line in result.stderr.splitlines()]
    first = rows.index(["VARIABLE", "STATE", "PROGRAM", "PLACE", "TEST"]) + 1
    assert rows[first] == ["APP_MODEL", "withheld", "python3", "app.py:3", test]
    assert 'pass = ["APP_MODEL", "RUN_EFFORT"]' in result.stderr
    assert "canary" not in result.stderr + json.dumps(report)


@pytest.mark.hosts("namespaces")
@pytest.mark.users("user")
@pytest.mark.parametrize("flags, workers", [([], []), (["--inherit"], []), ([], ["-n", "2"])],
                         ids=["withheld", "inherit", "xdist"])
def test_what_a_test_sets_or_removes_itself_is_no_read(world, flags, workers):
    world.write("pytest.ini", "")
    world.write("test_own.py", """\
        import os, subprocess
        def read(name):
            return os.getenv(name), subprocess.check_output(["read_env", name], text=True).strip()
        def test_sets(monkeypatch):
            monkeypatch.setenv("M_SET", "mine")
            assert read("M_SET") == ("mine", "mine")
        def test_removes(monkeypatch):
            monkeypatch.delenv("M_GONE", raising=False)
            assert read("M_GONE") == (None, "-")
        def test_comes_later():
            os.getenv("M_SET"), os.getenv("M_GONE")
        """)
    _, report = audit(world, *flags, "--", *PYTEST, *workers, env=canaries("SET", "GONE"))
    assert reads(report, "test") == {("M_SET", "test_own.py::test_comes_later"),
                                     ("M_GONE", "test_own.py::test_comes_later")}


@pytest.mark.users("user")
@pytest.mark.parametrize("colour", ["no", "yes"])
@pytest.mark.loose
def test_googletest_names_its_reads_and_writes(world, colour):
    _, report = audit(world, "--", "read_env_gtest", f"--gtest_color={colour}",
                      env=canaries("START", "MODEL", "CHILD", "OWN"))
    assert reads(report, "test") == {("M_START", None), ("M_MODEL", "Settings.Model"),
                                     ("M_CHILD", "Settings.Child")}
    assert written(world, report) == {("project/seen.txt", "Settings.Child")}


@pytest.mark.users("user")
def test_each_read_has_a_state_and_unread_entries_are_listed(world):
    world.policy("""\
        [env]
        pass = ["M_PASSED", "M_UNREAD"]
        set = { M_SET = "{state}/file", M_IDLE = "1" }
        """)
    command = ["--", "read_env", "M_UNSET", "M_SET", "M_PASSED", "M_WITHHELD"]
    caller = canaries("PASSED", "UNREAD", "WITHHELD")
    states = [("M_WITHHELD", "withheld"), ("M_PASSED", "passed"), ("M_SET", "set")]
    result, report = audit(world, *command, env=caller)
    assert [(read["name"], read["state"]) for read in report["reads"]] == states
    unread = result.stderr.split("entries of the policy\n")[1].split("belljar: ")[0]
    assert unread.split() == ["M_UNREAD", "belljar.toml:2", "M_IDLE", "belljar.toml:3"]
    _, report = audit(world, "--all", *command, env=caller)
    assert reads(report, "state") == {*states, ("M_UNSET", "unset")}


def test_inherit_shows_reads_behind_other_reads(world):
    command = ["--", "sh", "-c", '[ -z "$M_GATE" ] || : "$M_BEHIND"']
    caller = canaries("GATE", "BEHIND")
    assert names(audit(world, *command, env=caller)[1]) == {"GATE"}
    result, report = audit(world, "--inherit", *command, env=caller)
    assert reads(report, "state") == {("M_GATE", "withheld"), ("M_BEHIND", "withheld")}
    assert "canary" not in result.stderr


def test_inherit_reaches_no_service_unless_the_command_line_says_so(world):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        host, port = server.getsockname()
        world.policy(f'strict = true\nrun.connect = ["{host}:{port}"]')
        command = ["--", "bash", "-c", f": < /dev/tcp/{host}/{port}"]
        audit(world, "--inherit", *command, status=123)
        with pytest.raises(BlockingIOError):
            server.accept()
        audit(world, "--inherit", "--connect", f"{host}:{port}", *command)


@pytest.mark.users("user")
def test_an_offence_on_a_copy_fails_the_audit_but_stops_no_test(world):
    world.write("pytest.ini", "")
    world.write("test_it.py", """
        import os, pytest
        @pytest.fixture
        def scratch():
            os.mkdir("scratch")
        def test_reads(scratch):
            os.environ.get("M_A")
        """)
    result, report = audit(world, "--", *PYTEST, env=canaries("A"), status=123)
    assert (report["command_status"], "1 passed" in result.stdout) == (0, True)
    assert ("M_A", "test_it.py::test_reads") in reads(report, "test")
    assert [each["test"] for each in report["blocked"]] == ["test_it.py::test_reads"]


@pytest.mark.loose
@pytest.mark.users("user")
def test_even_a_project_of_another_group_is_shadowed(world):
    need(os.geteuid() == 0, "root")
    for directory in world.project, world.mkdir("out"):
        os.chown(directory, -1, 12345)
    _, report = audit(world, "--", "touch", "made", "out/made")
    assert len(report["writes"]) == 2
    assert not list(world.project.rglob("made"))


@pytest.mark.users("user")
def test_check_fails_for_a_leak_until_the_policy_decides(world):
    command, caller = ["--check", "--", "read_env", "M_A"], canaries("A")
    _, report = audit(world, *command, env=caller, status=123)
    assert (report["exit_code"], report["command_status"]) == (123, 0)
    audit(world, "--check", "--", "sh", "-c", ': "$M_A"; exit 7', env=caller, status=7)
    audit(world, "--check", "--", "sh", "-c", ': "$COLUMNS"', env=INTERACTIVE, status=123)
    audit(world, "--pass", "M_A", *command, env=caller)
    world.policy('[audit]\nignore = ["M_*"]\n')
    assert reads(audit(world, *command, env=caller)[1], "state") == {("M_A", "withheld")}


@pytest.mark.users("user")
def test_check_is_green_on_sound_suites_from_an_interactive_shell(world):
    world.write("suite.sh", """\
        set -eu
        cd "$(mktemp -d)"
        printf 'b\\na\\n' > list
        [ "$(sort list | head -n 1)" = a ]
        ls -l "$PWD" | grep -q list
        sed s/a/c/ list | awk '{ print $1 }' | diff - list > /dev/null || date
        git init -q . && git add list && git status --short && tar cf list.tar list
        """)
    for shell in "sh", "bash":
        audit(world, "--check", "--", shell, "suite.sh", env=INTERACTIVE)
    world.write("test_sound.py", """\
        import subprocess, sys
        def test_child(tmp_path):
            (tmp_path / "file").write_text("x")
            subprocess.run([sys.executable, "-m", "json.tool", "--help"], check=True)
        """)
    for flags in [], ["--preset", "python"]:
        audit(world, "--check", *flags, "--", *PYTEST, env=INTERACTIVE)


@pytest.mark.hosts("namespaces")
@pytest.mark.loose
def test_writes_are_listed_and_discarded(world):
    world.write("pytest.ini", "")
    world.write(".gitignore", "state/\n")
    ledger = world.write("state/alerts.jsonl", "real\n")
    world.write("test_writes.py", """\
        import os, pathlib
        def write(path):
            path = pathlib.Path(path).expanduser()
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a") as file:
                file.write("fake\\n")
        def test_ledger():
            write("state/alerts.jsonl")
        def test_home():
            write("~/.local/share/app/history")
        def test_elsewhere():
            write("/tmp/fixed-name")
        def test_harmless(tmp_path):
            pathlib.Path("short-lived").touch()
            os.rename("short-lived", "build.o")
            for path in tmp_path / "x", "build/x", "~/.cache/app/x", os.devnull:
                write(path)
        """)
    before = sorted(world.project.rglob("*"))
    result, report = audit(world, "--", *PYTEST)
    assert written(world, report) == {
        ("project/state/alerts.jsonl", "test_writes.py::test_ledger"),
        ("home/.local/share/app/history", "test_writes.py::test_home"),
        ("/tmp/fixed-name", "test_writes.py::test_elsewhere")}
    assert "__pycache__" in result.stderr.split("Folded away:")[1]
    for output in ".pytest_cache", "__pycache__":
        shutil.rmtree(world.project / output)
    assert ledger.read_text() == "real\n" and sorted(world.project.rglob("*")) == before
    audit(world, "--in-place", "--", *PYTEST)
    assert ledger.read_text() == "real\nfake\n"


@pytest.mark.users("user")
def test_a_write_to_a_read_only_place_is_listed(world):
    ledger = world.write(world.outside / "ledger", "real\n")
    result, report = audit(world, "--read-only", world.outside, "--", "sh", "-c",
                           f"echo x >> {ledger}; true")
    assert written(world, report) == {("outside/ledger", None)} and ledger.read_text() == "real\n"
    assert "blocked" in result.stderr


@pytest.mark.users("user")
def test_a_declared_ledger_stays_protected(world):
    ledger = world.write("ledger", "real\n")
    _, report = audit(world, "--protect", "ledger", "--", "sh", "-c", "echo x >> ledger; true",
                      status=123)
    assert report["outcome"] == "ledger-write" and ledger.read_text() == "real\n"


@pytest.mark.users("user")
def test_unwatched_writes_are_a_gap(world):
    result, report = audit(world, "--no-watch", "--", "sh", "-c", ': "$M_A" > "$TMPDIR/file"',
                           env=canaries("A"))
    assert names(report) == {"A"} and any("not watched" in gap for gap in report["gaps"])
    assert "no file was written" not in result.stderr


@pytest.mark.hosts("namespaces")
@pytest.mark.users("user")
def test_the_commands_ending_is_kept(world):
    caller = canaries("A")
    _, report = audit(world, "--", "bash", "-c", ': "$M_A"; kill -TERM $$', env=caller,
                      status=-signal.SIGTERM)
    assert names(report) == {"A"}
    result, _ = audit(world, "--", "absent-command", status=127)
    assert "saw no read" not in result.stderr
    audit(world, "--timeout", "100ms", "--", "sleep", "600", status=124)


@pytest.mark.hosts("namespaces")
@pytest.mark.users("user")
@pytest.mark.loose
def test_odd_names_stay_text(world):
    name = 'M_\x1b[31m"\udcff'
    result, report = audit(world, "--", "sh", "-c", 'read_env "$0"; echo >> "$0"', name,
                           env={name: "canary"})
    assert len(reads(report)) == len(report["writes"]) == 1 and "\x1b" not in result.stderr
