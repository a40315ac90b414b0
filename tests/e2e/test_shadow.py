"""A shadowed write succeeds, the run reads back what it wrote, and nothing real changes."""

import contextlib
import os
import random
import re
import shutil
import signal
import sqlite3
import sys
import time
from pathlib import Path

import pytest

from judge import (ROW, SCRATCH, assert_passed, backend_alone_covers_ledgers, own_scratch,
                   snapshot, start_paused, tmpfs, wait_until_empty)
from ordinary_scripts import GIT, SCRIPTS, SEED
from world import PATIENCE, need, remove_tree

one_user = pytest.mark.users("user")
landlock = pytest.mark.hosts("docker")
MARK = 0x6a61726c

# Each script's output follows a line with its name. A place that starts absent is seeded inside.
DRIVER = """exec 2>&1; [ -d "$1/append" ] || {{ mkdir -p "$1"; cp -a {seed}/. "$1"; }}
    for script in {scripts}/*; do
        echo "=== ${{script##*/}}"; cd "$1/${{script##*/}}"
        sh -c "$(cat $script)" | sed "s|$PWD||"
    done"""
bare_results = {}


def sow(world, top):
    for name in SCRIPTS:
        for path, text in SEED.items():
            world.write(top / name / path, text)


def run_scripts(run, world, place, *flags):
    scripts, seed = world.outside / "scripts", world.outside / "seed"
    if not scripts.exists():
        sow(world, seed)
        for name, script in SCRIPTS.items():
            world.write(scripts / name, f"exec 2>&1\n{script}\n".encode())
    before = snapshot(world.root)
    result = run(*flags, "sh", "-c", DRIVER.format(seed=seed, scripts=scripts), "sh", place,
                 env={"LANG": "C.UTF-8", "TZ": "UTC", "TMPDIR": str(world.root / "tmp")})
    assert result.returncode == 0, result
    outputs = dict(part.split("\n", 1) for part in result.stdout.split("=== ")[1:])
    changed = {name for name, facts in snapshot(world.root).items() if before.get(name) != facts}
    return outputs, changed | (before.keys() - snapshot(world.root).keys())


def bare_result(world):
    if world.uid not in bare_results:
        for tool in "node", "ruby", "php", "busybox", "sqlite3":
            need(shutil.which(tool, path="/usr/bin:/usr/local/bin"), tool)
        world.mkdir(world.root / "tmp")
        bare_results[world.uid] = run_scripts(world.bare, world, world.root / "bare")[0]
        remove_tree(world.root / "bare")
    return bare_results[world.uid]


@pytest.mark.parametrize("kind", ["known", "private", "hidden", "home", "new in tmp", "old in tmp",
                                  "write glob", "shadowed project"])
@one_user
def test_ordinary_scripts_give_their_bare_result(world, under_tmp, kind):
    world.env["PATH"] += ":/usr/local/bin"
    expected = dict(bare_result(world))
    assert len(expected) == len(SCRIPTS) >= 40
    place, flags = world.project / "work", []
    if kind in ("known", "private", "write glob", "shadowed project"):
        sow(world, place)
    if kind == "known":
        world.write("belljar.known", b"\twork\n")
    elif kind == "private":
        flags = ["--private", "work/"]
    elif kind == "hidden":
        world.write("work/append/log", ROW)
        flags = ["--hide", "work/"]
    elif kind == "home":
        world.write(world.home / "work/append/log", ROW)
        place = world.home / "work"
    elif kind == "write glob":
        flags = ["--write", "work/*/*", "--write", "work/*/.*"]
    elif kind == "shadowed project":
        flags = ["run", "--update-known"]
    else:
        world.write(under_tmp / "append/log", ROW)
        place = under_tmp if kind == "old in tmp" else Path(f"{under_tmp}-new")
    in_tmp = snapshot(under_tmp)
    outputs, changed = run_scripts(world.run, world, place, *flags, "--")
    if world.backend == "landlock" and kind in ("home", "old in tmp"):
        # A program without the library finds these by their real paths only if lookups are trapped.
        outputs.pop("static"), expected.pop("static")
    assert outputs == expected
    allowed = {"write glob": "project/work/", "shadowed project": "project/belljar.known"}
    assert {name for name in changed if not name.startswith(allowed.get(kind, "\0"))} == set()
    assert snapshot(under_tmp) == in_tmp and not Path(f"{under_tmp}-new").exists()


@landlock
@pytest.mark.users("root")
def test_cpythons_tests_of_files_pass_in_the_shadow(world):
    modules = ["test_shutil", "test_pathlib", "test_glob", "test_fileinput"]
    need(Path(f"/usr/lib/python3.{sys.version_info.minor}/test/test_shutil.py").exists(),
         "CPython's tests")
    command = ["python3", "-B", "-m", "unittest", "-v", *(f"test.{name}" for name in modules)]

    def verdicts(result):
        return re.findall(r"^(\w+ \(.*\))(?:\n.*)? \.\.\. (ok|FAIL|ERROR|skipped)",
                          result.stderr, re.M)

    bare = verdicts(world.bare(*world.launcher()[:-1], *command, cwd=world.outside))
    world.policy('paths.private = ["."]\nrun.runner_hooks = false')
    before = snapshot(world.project)
    assert verdicts(world.run("--", *command)) == bare and len(bare) > 500
    assert snapshot(world.project) == before


@one_user
def test_a_known_test_may_do_what_it_does_bare(world):
    with contextlib.closing(sqlite3.connect(world.project / "app.db")) as database:
        database.executescript("pragma journal_mode=wal; create table t(x)")
        database.executescript("insert into t values (1)")
    world.own(world.project)
    world.write("conf.json", "old")
    world.write("test_old.py", """
        import os, pathlib, sqlite3, tempfile
        os.makedirs("logs", exist_ok=True)
        def test_upload():
            os.makedirs("media/a")
            pathlib.Path("media/a/f").write_text("x")
            assert pathlib.Path("media/a/f").read_text() == "x"
        def test_insert():
            database = sqlite3.connect("app.db", isolation_level=None)
            database.execute("insert into t values (2)")
            assert database.execute("select x from t").fetchall() == [(1,), (2,)]
        def test_replace():
            fd, name = tempfile.mkstemp(dir=".")
            os.write(fd, b"new")
            os.replace(name, "conf.json")
            assert open("conf.json").read() == "new"
        """)
    before = snapshot(world.project)
    pytest_ = ["--", "python3", "-B", "-m", "pytest", "-q", "-pno:cacheprovider"]
    assert "3 passed" in assert_passed(world.run("run", "--update-known", *pytest_))
    known = (world.project / "belljar.known").read_text()
    assert sorted(line.split("\t")[1] for line in known.splitlines()[1:]) == [
        "app.db", "conf.json", "logs", "media"]
    assert "3 passed" in assert_passed(world.run(*pytest_))
    (world.project / "belljar.known").unlink()
    assert snapshot(world.project) == before


@one_user
def test_a_listing_gives_a_shadowed_directory_the_inode_that_stat_does(world):
    world.write("old/copied/file", ROW)
    script = ("import os\nos.mkdir('old/new')\nos.chmod('old/copied', 0o700)\n"
              "print([each.inode() == each.stat().st_ino for each in os.scandir('old')])")
    result = world.run("run", "--update-known", "--", "python3", "-c", script)
    assert assert_passed(result) == "[True, True]\n"


@one_user
def test_scandir_lists_what_the_shadow_has_added(world):
    world.write("belljar.known", "").write_text("\told\n")
    world.mkdir("old")
    scan = ("import ctypes, os\nos.mkdir('old/new')\nos.chdir('old')\n"
            "libc, names = ctypes.CDLL(None), ctypes.byref(ctypes.c_void_p())\n"
            "print({libc.scandir(b'.', names, None, None) for _ in range(20)})")
    assert assert_passed(world.run("--", "/usr/bin/python3", "-c", scan)) == "{3}\n"


@one_user
def test_a_reader_sees_a_later_write_to_a_file_that_a_rule_names(world):
    log = world.write("log", ROW)
    result = world.sh("exec 3< log; echo more >> log; cat <&3", "--private", "log")
    assert (assert_passed(result), log.read_text()) == (f"{ROW}more\n", ROW)


@pytest.mark.hosts("namespaces")
@pytest.mark.users("root")
def test_the_supervisor_sets_no_attribute_that_the_command_could_not(world):
    world.write("log", ROW)
    script = "for name in $TMPDIR log; do raw_call setxattr $name trusted.a v 1 0; done"
    assert assert_passed(world.sh(script, "--private", "log")) == "EPERM\nEPERM\n"


@one_user
@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_a_read_only_connection_sees_what_its_process_commits_later(world, mode):
    with contextlib.closing(sqlite3.connect(world.mkdir("data") / "app.db")) as database:
        database.executescript(f"pragma journal_mode={mode}; create table t(x)")
    world.own(world.project)
    result = world.run("run", "--update-known", "--", "python3", "-c", """if True:
        import sqlite3
        reader = sqlite3.connect("file:data/app.db?mode=ro", uri=True)
        print(reader.execute("select * from t").fetchall())
        writer = sqlite3.connect("data/app.db")
        writer.executescript("insert into t values (1); pragma wal_checkpoint(truncate)")
        print(reader.execute("select * from t").fetchall())""")
    assert assert_passed(result) == "[]\n[(1,)]\n"


@one_user
@pytest.mark.parametrize("rule", ["private", "known"])
def test_what_is_built_in_a_shadowed_directory_is_shadowed_and_can_be_watched(world, rule):
    world.write("app/Makefile", "")
    for name in "a.c", "a.o":
        world.write(f"app/{name}", "old")
    world.write("belljar.known", b"\tapp\n" if rule == "known" else b"")
    before = snapshot(world.project)
    watch = """require("fs").watch("app", (_, name) => { console.log(name); process.exit() });
        require("child_process").execSync("echo new > app/a.c"); setTimeout(process.exit, 9000)"""
    flags = ["--private", "app/"] if rule == "private" else []
    world.env["PATH"] += ":/usr/local/bin"
    assert assert_passed(world.run(*flags, "--", "node", "-e", watch)) == "a.c\n"
    build = "cd app; echo new > a.c; cp a.c a.o; cp a.c b.o; cat a.o b.o"
    assert assert_passed(world.sh(build, *flags)) == "new\nnew\n"
    assert snapshot(world.project) == before


@one_user
@pytest.mark.parametrize("flags", [[], ["run", "--update-known"]], ids=["run", "update"])
def test_an_output_stays_real_beside_a_known_file(world, flags):
    world.write("app/Makefile", "")
    world.write("belljar.known", b"\tapp/log\n")
    assert_passed(world.sh("echo x > app/log; echo new > app/a.o", *flags))
    assert sorted(os.listdir(world.project / "app")) == ["Makefile", "a.o"]


@pytest.mark.parametrize("flags", [["--private", "old/"], ["--write", "old/"],
                                   ["run", "--update-known"]], ids=["private", "write", "project"])
def test_a_repository_that_was_there_can_be_cloned(world, flags):
    world.write("old/r/file", ROW)
    assert_passed(world.bare("sh", "-ec", f"cd old/r; {GIT} init; git add .; {GIT} commit -m one"))
    script = "for to in $TMPDIR/c old/c ~/c; do git clone -q old/r $to; cat $to/file; done"
    assert assert_passed(world.sh(script, *flags)) == ROW * 3


@pytest.mark.parametrize("how", ["private", "project", "nested"])
def test_a_shadowed_directory_does_not_look_like_a_mount(world, how):
    world.write("old/sub/file", ROW)
    assert_passed(world.bare("sh", "-c", f"{GIT} init"))
    script = """mkdir -p old/new/deep; for each in old/sub old/new/deep; do
            git -C $each rev-parse --show-prefix
        done; find . -xdev -name deep
        python3 -c "if True:
            import os
            print(os.path.ismount('old'), os.path.samestat(os.fstat(os.open('old', 0)),
                                                           os.stat('old')))" """
    flags = ["run", "--update-known"] if how == "project" else ["--private", "old/"]
    outer = ["--write", ".", "--hide", ".env", "--", *world.launcher()] if how == "nested" else []
    assert assert_passed(world.run(*outer, *flags, "--", "sh", "-c", script)) == (
        "old/sub/\nold/new/deep/\n./old/new/deep\nFalse True\n")


@one_user
def test_a_nested_run_reads_its_shadow_though_the_outer_one_has_none(world):
    log, _ = world.write("log", ROW), world.write(".env", "made up\n")
    result = world.run("--write", ".", "--", *world.launcher(), "--private", "log", "--hide",
                       ".env", "--", "sh", "-c", "echo more >> log; cat .env; cat log")
    assert (assert_passed(result), log.read_text()) == (f"{ROW}more\n", ROW)
    assert "Listings show the real directories" in result.stderr


@one_user
@pytest.mark.parametrize("cp", ["cp", "busybox cp"])
def test_a_file_that_a_rule_names_is_one_file_from_the_first_look(world, cp):
    world.write("log", ROW)
    script = f"ls -i log; {cp} log $TMPDIR/copy && cat $TMPDIR/copy; echo more >> log; ls -i log"
    first, copied, last = assert_passed(world.sh(script, "--private", "log")).splitlines(True)
    assert (first, copied) == (last, ROW)


@pytest.mark.parametrize("place", SCRATCH)
def test_a_fixed_name_in_tmp_is_each_runs_own_and_does_not_stay(world, place):
    name = Path(place, f"fixed-{world.root.name}")
    for number in "12":
        result = world.sh(f"echo {number} >> {name}; cat {name}; busybox cat {name}")
        assert (assert_passed(result), name.exists()) == (f"{number}\n" * 2, False)


@landlock
def test_a_name_in_tmp_goes_when_belljar_is_killed_but_not_if_another_has_replaced_it(world):
    own, replaced = (Path(f"/tmp/{name}-{world.root.name}") for name in ("own", "replaced"))
    process = world.start("--", "sh", "-c", f"touch {own} {replaced}; echo ready; sleep 999")
    assert process.stdout.readline() == "ready\n"
    world.write(f"{replaced}.new", ROW).rename(replaced)
    process.kill()
    wait_until_empty(world)
    assert not own.exists() and replaced.read_text() == ROW
    replaced.unlink()


def test_home_is_the_same_by_its_real_path(world):
    settings = world.write(world.home / ".apprc", ROW)
    result = world.sh(f"cat {settings}; echo x >> {settings}; echo y >> ~/.apprc; cat {settings}")
    assert (assert_passed(result), settings.read_text()) == ("x\ny\n", ROW)


@pytest.mark.parametrize("shell", [["sh"], ["busybox", "sh"]], ids=["libc", "static"])
def test_home_is_the_same_through_a_link_in_the_checkout(world, shell):
    settings = world.write(world.home / ".apprc", ROW)
    (world.project / ".env").symlink_to(settings)
    (world.project / "again").symlink_to(".env")
    (world.mkdir("conf") / "home").symlink_to(world.home)
    (world.mkdir("a/b/c/d") / "home").symlink_to(world.home)
    traps_lookups = ["--hide", "absent"] if "busybox" in shell else []
    result = world.run(*traps_lookups, "--", *shell, "-c", """
        cat .env again conf/home/.apprc $PWD/conf/home/.apprc; ls -A conf/home/ | grep apprc
        echo x > .env; cat again; echo y > a/b/c/d/home/new; cat a/b/c/d/home/new""")
    assert (assert_passed(result), settings.read_text()) == ("x\ny\n", ROW)
    assert not (world.home / "new").exists()


def test_links_and_terminals_work_as_bare(world):
    cache, environment = world.write(world.home / ".cache/c/f", ROW), world.mkdir("venv")
    result = world.sh("""set -e; touch $TMPDIR/m; ln $TMPDIR/m ~/m; stat -c %h ~/m
        ln ~/.cache/c/f venv/f; python3 -c 'import os; os.chmod(os.ttyname(os.openpty()[1]), 0o600)'
        """, "--write", "~/.cache/c/", "--write", "venv/")
    assert assert_passed(result) == "2\n" and cache.samefile(environment / "f")


def test_a_missing_path_is_made_when_it_is_written_and_not_before(world):
    stamp = world.outside / "ok.stamp"
    process = start_paused(world, f"touch {stamp}; mkdir -p ~/.cache/c; echo x > ~/.cache/c/f; "
                           "busybox cat ~/.cache/c/f; echo y > app.log", "--write", stamp,
                           "--write", "~/.cache/c/", "--private", "app.log")
    assert snapshot(world.home) == snapshot(world.project) == snapshot(world.outside) == {}
    owners = world.write("app.log", "")
    assert process.communicate("\n", timeout=PATIENCE) == ("x\n", "")
    assert stamp.exists() and owners.read_text() == ""
    assert (world.home / ".cache/c/f").read_text() == "x\n"


@pytest.mark.parametrize("rule", ["data/", "~/data/"])
def test_a_private_directory_can_be_filled_removed_and_made_again(world, rule):
    world.write((world.home if "~" in rule else world.project) / "data/old", ROW)
    before = snapshot(world.root)
    assert assert_passed(world.sh(f"""set -e; touch {rule}first; ls {rule}
        for round in 1 2; do
            rm -r {rule}; test ! -e {rule}; ! touch {rule}early 2> /dev/null || exit 9
            mkdir -p {rule}sub; echo x > {rule}sub/new; ls {rule}; busybox cat {rule}sub/new
        done""", "--private", rule)) == "first\nold\n" + "sub\nx\n" * 2
    assert snapshot(world.root) == before


@one_user
@pytest.mark.parametrize("rule", ["out/", "~/out/"])
def test_a_writable_directory_can_be_removed_and_made_again(world, rule):
    out = world.write((world.home if "~" in rule else world.project) / "out/old", ROW).parent
    assert assert_passed(world.sh(f"set -e; rm -r {rule}; test ! -e {rule}; mkdir {rule}; "
                                  f"echo x > {rule}new; cat {rule}*", "--write", rule)) == "x\n"
    assert os.listdir(out) == ["new"]


@one_user
def test_a_static_program_that_cannot_enter_the_shadow_fails_aloud(world):
    tool = world.write("tool", "#!/bin/sh\necho old\n", 0o755)
    result = world.run("--private", "tool", "--private", "new*", "--", "busybox", "sh", "-c",
                       "echo '#!/bin/sh' > tool; ./tool; echo $?; mkdir new; cd new; echo $?")
    assert "0" not in result.stdout.split() and "old" not in result.stdout
    assert "execve failed: tool is in the shadow" in result.stderr
    assert "chdir failed: new is in the shadow" in result.stderr and "old" in tool.read_text()
    assert "Use $TMPDIR" in result.stderr
    assert_passed(world.run("--private", "tool", "--", "busybox", "sh", "-ec", """cd $TMPDIR
        echo '#!/bin/sh' > tool; chmod +x tool; ./tool; mkdir new; cd new"""))


@one_user
def test_a_file_too_large_to_copy_gets_an_error_and_belljar_names_the_cause(world):
    large = world.write("large", "")
    os.truncate(large, 2 << 30)
    result = world.sh("echo x >> large; echo $?; echo y > large; cat large", "--private", "large")
    assert assert_passed(result) == "2\ny\n" and large.stat().st_size == 2 << 30
    assert ("append failed on large, which could not enter the shadow: it is too large"
            in result.stderr)


@landlock
@one_user
def test_a_shadow_that_runs_out_of_room_gives_an_error_and_belljar_names_the_cause(world):
    data = world.write("data", bytes(2 << 20))
    with contextlib.ExitStack() as disks:
        for place in SCRATCH:
            disks.enter_context(tmpfs(place, "mode=1777,size=1m"))
        result = world.sh("echo x >> data; echo $?; wc -c < data", "--private", "data")
    assert assert_passed(result) == f"2\n{2 << 20}\n" and data.stat().st_size == 2 << 20
    assert "could not enter the shadow: No space left" in result.stderr


CALLS = [["unlinkat", -100, "d/f", 0, 0, 0], ["unlinkat", -100, "d/e", 0x200, 0, 0],
         ["mkdirat", -100, "d/new", 0o777, 0, 0], ["symlinkat", "f", -100, "d/link", 0, 0],
         ["renameat2", -100, "d/f", -100, "d/moved", 0],
         ["renameat2", -100, "d/f", -100, "out/f", 0],
         ["renameat2", -100, "out/own", -100, "d/f", 0], ["linkat", -100, "d/f", -100, "out/l", 0],
         ["unlinkat", -100, "out/door/f", 0, 0, 0], ["unlinkat", -100, "belljar.toml", 0, 0, 0],
         *(["openat", -100, name, flags, 0o644, 0] for name in ("d/f", "d/new", "out/door/f")
           for flags in (os.O_WRONLY | os.O_TRUNC | os.O_CREAT, os.O_CREAT | os.O_EXCL))]
TRUNCATIONS = [["truncate", "d/f", 0, 0, 0, 0], ["--32", "truncate", "d/f", 0, 0, 0, 0],
               ["--32", "truncate64", "d/f", 0, 0, 0, 0],
               ["--32", "open", "d/f", os.O_TRUNC, 0, 0, 0],
               ["openat2", -100, "d/f", f"words:{os.O_TRUNC}", 24, 0],
               *(["openat", -100, "out/door/f", os.O_TRUNC | flags, 0o644, 0]
                 for flags in (0, os.O_ACCMODE, os.O_CREAT, os.O_EXCL))]


@pytest.mark.parametrize("how", ["all marked", "table emptied", "no supervisor"])
def test_the_kernel_alone_keeps_every_name_and_byte(world, how):
    world.policy('paths.write = ["out/"]')
    for name in "d/f", "out/own":
        world.write(name, ROW)
    world.mkdir("d/e")
    (world.project / "out/door").symlink_to("../d")
    before = snapshot(world.project)
    flags = ["--no-watch"] if how == "no supervisor" else []
    world.program = "untrapped_belljar" if how == "table emptied" else "belljar"
    calls = CALLS + (TRUNCATIONS if not flags or backend_alone_covers_ledgers(world) else [])
    script = "; ".join(" ".join(map(str, ["raw_call", *call, MARK])) for call in calls)
    answers = world.sh(script, *flags).stdout.split()
    assert len(answers) == len(calls) and "ok" not in answers
    assert snapshot(world.project) == before
    assert world.sh(f"raw_call mkdirat -100 out/new 0 0 0 {MARK}", *flags).stdout == "ok\n"
    # Only the supervisor fails a run for an offence.
    assert world.sh("mkdir d/new || true", *flags).returncode == (123 if how == "all marked" else 0)


OWNER = """
    import os, sqlite3, sys
    database = sqlite3.connect("data/app.db", isolation_level=None)
    database.executescript("pragma journal_mode=wal; pragma synchronous=off; create table t(x)")
    print("ready", flush=True)
    count = 0
    while not os.path.exists(sys.argv[1]):
        count += 1
        database.execute("insert into t values (?)", [count])
        with open("data/log", "a") as log:
            print(count, file=log)
        if count % 50 == 0:
            os.rename("data/log", f"data/log.{count}")
        os.sched_yield()
    print(count)
"""
VANDAL = """if True:
    import contextlib, os, shutil, sqlite3
    def attempt(call, *arguments):
        with contextlib.suppress(OSError, sqlite3.OperationalError):
            call(*arguments)
    def insert():
        database = sqlite3.connect("data/app.db", isolation_level=None)
        database.execute("insert into t values (-1)")
        print(*database.execute("pragma quick_check").fetchone())
    attempt(insert)
    attempt(lambda: open("data/log", "a").write("fake"))
    attempt(shutil.rmtree, "data")
    attempt(os.mkdir, "data")"""


@one_user
def test_a_large_database_enters_the_shadow_while_its_owner_checkpoints_every_commit(world):
    world.mkdir("data")
    stop = world.outside / "stop"
    busy = OWNER.replace("create table t(x)", "pragma wal_autocheckpoint=1; create table t(x); "
                                              "insert into t values (zeroblob(50000000))")
    owner = world.spawn("python3", world.write(world.outside / "owner.py", busy), stop)
    assert owner.stdout.readline() == "ready\n"
    result = world.run("--private", "data/app.db", "--", "sqlite3", "data/app.db",
                       "insert into t values (-1); select min(x) from t; pragma quick_check")
    stop.touch()
    assert assert_passed(result) == "-1\nok\n"
    count = int(owner.communicate(timeout=PATIENCE)[0])
    with contextlib.closing(sqlite3.connect(world.project / "data/app.db")) as database:
        assert database.execute("select count(*), min(x) from t").fetchone() == (count + 1, 1)


@landlock
@one_user
def test_a_database_whose_owner_never_pauses_is_copied_whole_or_refused_with_the_cause(world):
    world.mkdir("data")
    stop = world.outside / "stop"
    busy = OWNER.replace("journal_mode=wal", "journal_mode=delete").replace(
        "create table t(x)", "create table t(x); insert into t values (zeroblob(50000000))")
    owner = world.spawn("python3", world.write(world.outside / "owner.py", busy), stop)
    assert owner.stdout.readline() == "ready\n"
    result = world.run("--private", "data/app.db", "--", "sqlite3", "data/app.db",
                       "insert into t values (-1); select min(x) from t; pragma quick_check")
    stop.touch()
    count = int(owner.communicate(timeout=PATIENCE)[0])
    assert result.stdout == "-1\nok\n" or "faster than it can be copied" in result.stderr, result
    with contextlib.closing(sqlite3.connect(world.project / "data/app.db")) as database:
        assert database.execute("select count(*), min(x) from t").fetchone() == (count + 1, 1)


@one_user
def test_a_live_owner_loses_nothing_whatever_the_verb_and_whenever_it_is_killed(world):
    world.mkdir("data")
    stop = world.outside / "stop"
    owner = world.spawn("python3", world.write(world.outside / "owner.py", OWNER), stop)
    assert owner.stdout.readline() == "ready\n"
    moments = random.Random(1)
    with own_scratch():
        verbs = [["run"], ["run", "--private", "data/*"], ["run", "--update-known"], ["init"],
                 ["audit"], ["why", "--budget", "1s"],
                 ["shake", "--only", "umask", "--budget", "1s"]]
        for verb in verbs:
            for kill in False, True, True:
                process = world.start(*verb, "--", "python3", "-S", "-c", VANDAL,
                                      start_new_session=True)
                if kill:
                    time.sleep(moments.uniform(0, 0.1))
                    os.killpg(process.pid, signal.SIGKILL)
                out, _ = process.communicate(timeout=PATIENCE)
                assert kill or verb not in verbs[1:5] or out.startswith("ok\n"), (verb, out)
                for name in "belljar.toml", "belljar.known":
                    (world.project / name).unlink(missing_ok=True)
    stop.touch()
    written = list(range(1, int(owner.communicate(timeout=PATIENCE)[0]) + 1))
    logs = "".join(path.read_text() for path in (world.project / "data").glob("log*"))
    assert sorted(map(int, logs.split())) == written
    with contextlib.closing(sqlite3.connect(world.project / "data/app.db")) as database:
        assert [row for row, in database.execute("select x from t")] == written


@one_user
def test_a_call_that_a_signal_cancels_after_it_was_carried_out_is_not_made_twice(world):
    """Before Linux 5.19 the kernel lets a signal do that. It also drops an answer that arrives
    together with the signal, and tells nobody, so a few calls still fail."""
    world.write("loop.pl", """
        use Time::HiRes "ualarm";
        $SIG{ALRM} = sub { $signals++; ualarm 60 };
        ualarm 60;
        for (1 .. 1500) { mkdir "d" or $failed++; rmdir "d" or $failed++ }
        $SIG{ALRM} = "IGNORE";
        print $failed + 0, " $signals";
        """)
    result = world.bare(world.bin / "simulate_host", "linux-5.13", *world.launcher(),
                        "--write", "d", "--", "perl", "loop.pl")
    failed, signals = map(int, assert_passed(result).split())
    assert failed < signals / 50
